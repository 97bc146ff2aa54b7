// One wave computes a 16x16 tile on RDNA's matrix cores. Lane l holds row or column l % 16 of the operands. On RDNA 3
// each group of 16 lanes holds the whole depth, and the groups interleave the result's rows; on RDNA 4 the groups share
// out both. The block has 64 threads, so with wave32 both waves write the same tile.
#ifdef __AMDGCN_WAVEFRONT_SIZE
#define LANES __AMDGCN_WAVEFRONT_SIZE
#else
// From clang 22 on the preprocessor is not told the wave size, so the kernel traps on any but the default.
#define LANES 32
#endif
constexpr int groups = LANES / 16, rows_held = 16 / groups;
#ifdef __GFX12__
constexpr int depth_held = 16 / groups;
#else
constexpr int depth_held = 16;
#endif
typedef float Sums __attribute__((ext_vector_type(rows_held)));
typedef _Float16 Operand __attribute__((ext_vector_type(depth_held)));

__device__ inline Sums multiply(Operand a, Operand b, Sums sums) {
#if defined(__GFX12__) && LANES == 32
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, sums);
#elif defined(__GFX12__)
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w64_gfx12(a, b, sums);
#elif LANES == 32
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, sums);
#else
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w64(a, b, sums);
#endif
}

__global__ void gemm_wmma(const _Float16* a, const _Float16* b, float* c, int rows, int columns, int depth) {
    if (warpSize != LANES) __builtin_trap();
    int top = blockIdx.y * 16, column = blockIdx.x * 16 + threadIdx.x % 16, group = threadIdx.x / 16 % groups;
    Sums sums = {};
    for (int start = 0; start < depth; start += 16) {
        Operand from_a, from_b;
        for (int j = 0; j < depth_held; j++) {
            int k = start + group * depth_held % 16 + j;
            from_a[j] = a[(top + threadIdx.x % 16) * depth + k];
            from_b[j] = b[k * columns + column];
        }
        sums = multiply(from_a, from_b, sums);
    }
    for (int r = 0; r < rows_held; r++) {
#ifdef __GFX12__
        int row = group % 2 * 8 + group / 2 * 4 + r;
#else
        int row = r * groups + group;
#endif
        c[(top + row) * columns + column] = sums[r];
    }
}
