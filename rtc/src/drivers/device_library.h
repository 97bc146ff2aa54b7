// Functions of the device libraries that HIP 6's headers call, and that clang 23's headers no longer declare.
typedef _Float16 __regscope_half2 __attribute__((ext_vector_type(2)));
typedef short __regscope_short2 __attribute__((ext_vector_type(2)));

#define REGSCOPE_DECLARE extern "C" __attribute__((device, const))
#define REGSCOPE_FOR_TYPE(suffix, T, Truth)                                                                            \
    REGSCOPE_DECLARE T __ocml_ceil_##suffix(T), __ocml_floor_##suffix(T), __ocml_rint_##suffix(T),                     \
        __ocml_trunc_##suffix(T), __ocml_fabs_##suffix(T), __ocml_sqrt_##suffix(T), __ocml_rsqrt_##suffix(T),          \
        __ocml_exp_##suffix(T), __ocml_exp2_##suffix(T), __ocml_exp10_##suffix(T), __ocml_log_##suffix(T),             \
        __ocml_log2_##suffix(T), __ocml_log10_##suffix(T), __ocml_sin_##suffix(T), __ocml_cos_##suffix(T),             \
        __ocml_fma_##suffix(T, T, T), __ocml_fmin_##suffix(T, T), __ocml_fmax_##suffix(T, T);                          \
    REGSCOPE_DECLARE Truth __ocml_isinf_##suffix(T), __ocml_isnan_##suffix(T);

REGSCOPE_FOR_TYPE(f16, _Float16, int)
REGSCOPE_FOR_TYPE(2f16, __regscope_half2, __regscope_short2)
REGSCOPE_FOR_TYPE(f32, float, int)
REGSCOPE_FOR_TYPE(f64, double, int)
REGSCOPE_DECLARE float __ockl_fdot2(__regscope_half2, __regscope_half2, float, bool);

#undef REGSCOPE_FOR_TYPE
#undef REGSCOPE_DECLARE
