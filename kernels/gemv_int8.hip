// Quantised weights times a quantised vector, four bytes at a time.
__global__ void gemv_int8(const char4* weights, const char4* x, signed char* y, int rows, int quads, float scale) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    int sum = 0;
    for (int k = 0; k < quads; k++) {
        char4 w = weights[row * quads + k], v = x[k];
        sum += w.x * v.x + w.y * v.y + w.z * v.z + w.w * v.w;
    }
    y[row] = fminf(fmaxf(rintf(sum * scale), -128), 127);
}
