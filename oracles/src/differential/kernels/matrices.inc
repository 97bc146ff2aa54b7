// Matrix instructions on small integers, so that every order of summation is exact. Each says where its operands lie as
// AMD's guides to the matrix cores do, and the host multiplies the matrices by their definition.
#define MATRIX_A(block, i, k) int(inputs[(group + 7 * (block) + 33 * (i) + (k)) % THREADS] % 7) - 3
#define MATRIX_B(block, k, j) int(inputs[(group + 5 * (block) + 37 * (k) + (j) + 2000) % THREADS] % 5) - 2
#define MATRIX_C(block, i, j) int(group + 100 * (block) + 32 * (i) - (j)) % 50
#define BF16(x) i16(as<u32>(float(x)) >> 16)
#define E4M3(x) u8(((x) < 0 ? 128 : 0) | ((x) ? (as<u32>(float(x)) >> 20 & 0x7ff) - (GFX == 0x942 ? 119 : 120) * 8 : 0))
#define SAME(x) (x)
#define FIRST(x) (x)[0]
// Element n of a lane has A's row or B's column `index` at depth `depth`, and D's row `row` and column `index`.
#define PRODUCT(K, In, inputs_per_lane, encode, Out, outputs, index, in_block, depth, out_block, row, ...) ({ \
    u64 sum = 0; \
    ON_DEVICE(VECTOR(In, inputs_per_lane) x, y; VECTOR(Out, outputs) z; \
    _Pragma("unroll") for (int n = 0; n < inputs_per_lane; n++) { int u = MATRIX_A(in_block, index, depth), v = MATRIX_B(in_block, depth, index); x[n] = encode(u); y[n] = encode(v); } \
    _Pragma("unroll") for (int n = 0; n < outputs; n++) z[n] = MATRIX_C(out_block, row, index); \
    z = __VA_ARGS__; \
    _Pragma("unroll") for (int n = 0; n < outputs; n++) sum = sum * 1009 + int(z[n]);) \
    ON_HOST(for (int n = 0; n < outputs; n++) { \
        int d = MATRIX_C(out_block, row, index); \
        for (int k = 0; k < K; k++) d += (MATRIX_A(out_block, row, k)) * (MATRIX_B(out_block, k, index)); \
        sum = sum * 1009 + d; }) \
    sum; })
#define MFMA(name, cast) __builtin_amdgcn_mfma_##name(cast(x), cast(y), z, 0, 0, 0)
#define MFMA16(K, In, encode, Out, name, cast) CHECK(PRODUCT(K, In, K / 4, encode, Out, 4, lane % 16, 0, lane / 16 * (K / 4) + n, 0, lane / 16 * 4 + n, MFMA(name, cast)))
#define MFMA32(K, In, encode, Out, name, cast) CHECK(PRODUCT(K, In, K / 2, encode, Out, 16, lane % 32, 0, lane / 32 * (K / 2) + n, 0, n / 4 * 8 + lane / 32 * 4 + n % 4, MFMA(name, cast)))
WHEN(!uniform && GFX >= 0x908 && !RDNA) {
MFMA16(4, float, SAME, float, f32_16x16x4f32, FIRST);
MFMA32(2, float, SAME, float, f32_32x32x2f32, FIRST);
MFMA16(16, f16, SAME, float, f32_16x16x16f16, SAME);
MFMA32(8, f16, SAME, float, f32_32x32x8f16, SAME);
CHECK(PRODUCT(4, f16, 4, SAME, float, 4, lane % 4, lane / 4, n, lane / 4, n, MFMA(f32_4x4x4f16, SAME)));
CHECK(PRODUCT(1, float, 1, SAME, float, 16, lane % 16, lane / 16, 0, n / 4, lane / 16 * 4 + n % 4, MFMA(f32_16x16x1f32, FIRST)));
CHECK(PRODUCT(4, i8, 4, SAME, int, 32, lane % 32, lane / 32, n, n / 16, n % 16 / 4 * 8 + lane / 32 * 4 + n % 4, MFMA(i32_32x32x4i8, as<int>)));
WHEN(GFX < 0x942) MFMA16(16, i8, SAME, int, i32_16x16x16i8, as<int>);
WHEN(GFX < 0x942) MFMA16(8, i16, BF16, float, f32_16x16x8bf16, SAME);
WHEN(GFX >= 0x90a) MFMA16(16, i16, BF16, float, f32_16x16x16bf16_1k, SAME);
WHEN(GFX >= 0x90a) MFMA32(8, i16, BF16, float, f32_32x32x8bf16_1k, SAME);
WHEN(GFX >= 0x90a) CHECK(PRODUCT(4, double, 1, SAME, double, 4, lane % 16, 0, lane / 16, 0, lane / 16 + 4 * n, MFMA(f64_16x16x4f64, FIRST)));
WHEN(GFX >= 0x942) MFMA16(32, i8, SAME, int, i32_16x16x32_i8, as<long>);
WHEN(GFX >= 0x942) MFMA16(32, u8, E4M3, float, f32_16x16x32_fp8_fp8, as<long>);
WHEN(GFX >= 0x942) MFMA32(16, i8, SAME, int, i32_32x32x16_i8, as<long>);
WHEN(GFX == 0x950) MFMA32(16, f16, SAME, float, f32_32x32x16_f16, SAME);
WHEN(GFX == 0x950) MFMA16(32, __bf16, SAME, float, f32_16x16x32_bf16, SAME);
WHEN(GFX == 0x950) MFMA16(32, f16, SAME, float, f32_16x16x32_f16, SAME);
WHEN(GFX == 0x950) MFMA32(32, i8, SAME, int, i32_32x32x32_i8, as<VECTOR(int, 4)>);
}
WHEN(!uniform && GFX >= 0x1100 && GFX < 0x1200) {
#define WMMA11(In, encode, Out, wave, ...) WHEN(WAVE == wave) CHECK(PRODUCT(16, In, 16, encode, Out, 256 / wave, lane % 16, 0, n, 0, n * (wave / 16) + lane / 16, __VA_ARGS__))
WMMA11(f16, SAME, float, 32, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(x, y, z));
WMMA11(f16, SAME, float, 64, __builtin_amdgcn_wmma_f32_16x16x16_f16_w64(x, y, z));
WMMA11(i16, BF16, float, 32, __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(x, y, z));
WMMA11(i8, SAME, int, 32, __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, as<VECTOR(int, 4)>(x), true, as<VECTOR(int, 4)>(y), z, false));
WMMA11(f16, SAME, f16, 32, as<VECTOR(f16, 16)>(__builtin_amdgcn_wmma_f16_16x16x16_f16_w32(x, y, z.s0011223344556677, true)).odd);
}
WHEN(!uniform && GFX >= 0x1200) {
#define WMMA12(In, encode, Out, wave, ...) WHEN(WAVE == wave) CHECK(PRODUCT(16, In, 256 / wave, encode, Out, 256 / wave, lane % 16, 0, lane / 16 * (256 / wave) + n, 0, lane / 16 % 2 * 8 + lane / 32 * 4 + n, __VA_ARGS__))
WMMA12(f16, SAME, float, 32, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(x, y, z));
WMMA12(f16, SAME, float, 64, __builtin_amdgcn_wmma_f32_16x16x16_f16_w64_gfx12(x, y, z));
WMMA12(f16, SAME, f16, 32, __builtin_amdgcn_wmma_f16_16x16x16_f16_w32_gfx12(x, y, z));
WMMA12(i8, SAME, int, 32, __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, as<VECTOR(int, 2)>(x), true, as<VECTOR(int, 2)>(y), z, false));
WMMA12(u8, E4M3, float, 32, __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(as<VECTOR(int, 2)>(x), as<VECTOR(int, 2)>(y), z));
}
