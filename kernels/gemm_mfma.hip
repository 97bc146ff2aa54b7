// One wave computes a 16x16 tile on CDNA's matrix cores. Lane l holds row or column l % 16 of the operands, at the
// depth that l / 16 selects, and four rows of column l % 16 of the result.
typedef float Float4 __attribute__((ext_vector_type(4)));
typedef _Float16 Half4 __attribute__((ext_vector_type(4)));

__device__ inline void store_tile(Float4 sums, float* c, int columns) {
    int top = blockIdx.y * 16 + threadIdx.x / 16 * 4, column = blockIdx.x * 16 + threadIdx.x % 16;
    for (int r = 0; r < 4; r++) c[(top + r) * columns + column] = sums[r];
}

__global__ void gemm_mfma_f32(const float* a, const float* b, float* c, int rows, int columns, int depth) {
    int row = blockIdx.y * 16 + threadIdx.x % 16, column = blockIdx.x * 16 + threadIdx.x % 16;
    Float4 sums = {};
    for (int start = 0; start < depth; start += 4) {
        int k = start + threadIdx.x / 16;
        sums = __builtin_amdgcn_mfma_f32_16x16x4f32(a[row * depth + k], b[k * columns + column], sums, 0, 0, 0);
    }
    store_tile(sums, c, columns);
}

__global__ void gemm_mfma_f16(const _Float16* a, const _Float16* b, float* c, int rows, int columns, int depth) {
    int row = blockIdx.y * 16 + threadIdx.x % 16, column = blockIdx.x * 16 + threadIdx.x % 16;
    Float4 sums = {};
    for (int start = 0; start < depth; start += 16) {
        Half4 from_a, from_b;
        for (int j = 0; j < 4; j++) {
            int k = start + threadIdx.x / 16 * 4 + j;
            from_a[j] = a[row * depth + k];
            from_b[j] = b[k * columns + column];
        }
        sums = __builtin_amdgcn_mfma_f32_16x16x16f16(from_a, from_b, sums, 0, 0, 0);
    }
    store_tile(sums, c, columns);
}
