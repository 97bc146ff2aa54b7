__global__ void vector_square(const float* x, float* square, size_t n) {
    size_t stride = size_t(gridDim.x) * blockDim.x;
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += stride) square[i] = x[i] * x[i];
}
