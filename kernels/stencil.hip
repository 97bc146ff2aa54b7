// A Jacobi step with clamped edges, through a shared tile with a halo.
__global__ void stencil_2d(const float* in, float* out, int height, int width) {
    __shared__ float tile[18][18];
    int top = blockIdx.y * 16, left = blockIdx.x * 16;
    for (int k = threadIdx.y * 16 + threadIdx.x; k < 18 * 18; k += 256) {
        int y = min(max(top + k / 18 - 1, 0), height - 1), x = min(max(left + k % 18 - 1, 0), width - 1);
        tile[k / 18][k % 18] = in[y * width + x];
    }
    __syncthreads();
    int y = threadIdx.y, x = threadIdx.x;
    if (top + y < height && left + x < width) {
        out[(top + y) * width + left + x] = (tile[y][x + 1] + tile[y + 2][x + 1] + tile[y + 1][x] + tile[y + 1][x + 2]) / 4;
    }
}

// A step of heat diffusion in a periodic cube.
__global__ void stencil_3d(const double* in, double* out, int side, double rate) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= side || y >= side || z >= side) return;
    auto at = [&](int dz, int dy, int dx) {
        return in[((z + dz + side) % side * side + (y + dy + side) % side) * side + (x + dx + side) % side];
    };
    double around = at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1);
    out[(z * side + y) * side + x] = at(0, 0, 0) + rate * (around - 6 * at(0, 0, 0));
}
