// Recursion makes real calls, on a stack whose size the compiler cannot know.
__device__ __attribute__((noinline)) float sum_of(const float* x, int n) {
    return n == 1 ? x[0] : sum_of(x, n / 2) + sum_of(x + n / 2, n - n / 2);
}

// The sum of the first 1 to 8 values of each row.
__global__ void pairwise_sum(const float* x, float* sums, int rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) sums[row] = sum_of(x + row * 8, row % 8 + 1);
}
