// A block of 8x8 threads shares slices of both matrices, and each thread keeps a square of results in registers.
// A launch bound of 1024 leaves too few registers for a large square.
template <int Square, int Bound>
__global__ void __launch_bounds__(Bound)
    gemm_tiled(const float* a, const float* b, float* c, int rows, int columns, int depth) {
    constexpr int tile = 8 * Square;
    __shared__ float a_slice[8][tile], b_slice[8][tile];
    int top = blockIdx.y * tile, left = blockIdx.x * tile, x = threadIdx.x, y = threadIdx.y;
    float sums[Square][Square] = {};
    for (int start = 0; start < depth; start += 8) {
        for (int at = x; at < tile; at += 8) {
            bool is_inside = start + y < depth;
            a_slice[y][at] = is_inside && top + at < rows ? a[(top + at) * depth + start + y] : 0;
            b_slice[y][at] = is_inside && left + at < columns ? b[(start + y) * columns + left + at] : 0;
        }
        __syncthreads();
#pragma unroll 1
        for (int k = 0; k < 8; k++) {
#pragma unroll
            for (int at = 0; at < Square * Square; at++) {
                sums[at / Square][at % Square] += a_slice[k][at / Square * 8 + y] * b_slice[k][at % Square * 8 + x];
            }
        }
        __syncthreads();
    }
    // `c` has room for whole tiles.
#pragma unroll
    for (int at = 0; at < Square * Square; at++) {
        c[(top + at / Square * 8 + y) * gridDim.x * tile + left + at % Square * 8 + x] = sums[at / Square][at % Square];
    }
}
