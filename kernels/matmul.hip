__global__ void matmul(const float* a, const float* b, float* c, int rows, int columns, int depth) {
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows || column >= columns) return;
    float sum = 0;
    for (int k = 0; k < depth; k++) sum += a[row * depth + k] * b[k * columns + column];
    c[row * columns + column] = sum;
}
