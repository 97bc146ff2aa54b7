// The tile's extra column keeps a wave's reads in different banks.
__global__ void transpose(const short* in, short* out, int rows, int columns) {
    __shared__ short tile[32][33];
    int top = blockIdx.y * 32, left = blockIdx.x * 32, x = threadIdx.x;
    for (int y = threadIdx.y; y < 32; y += blockDim.y) {
        if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
    }
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += blockDim.y) {
        if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
    }
}
