// Each thread holds 1024 integers at once, which takes every register that a thread can have.
#ifdef __HIP__
typedef int Row __attribute__((ext_vector_type(1024)));

__global__ void __launch_bounds__(128, 1) saturation(const Row* in, Row* out) {
    Row row = in[threadIdx.x];
    out[threadIdx.x] = row;
}
#else
// nvcc ignores `ext_vector_type`. As `out` may alias `in`, every load here must come before the first store.
__global__ void __launch_bounds__(128, 1) saturation(const int (*in)[1024], int (*out)[1024]) {
    int row[1024];
#pragma unroll
    for (int j = 0; j < 1024; j++) row[j] = in[threadIdx.x][j];
#pragma unroll
    for (int j = 0; j < 1024; j++) out[threadIdx.x][j] = row[j];
}
#endif
