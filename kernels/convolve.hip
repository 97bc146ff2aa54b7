__constant__ float taps[9];

__global__ void convolve(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0;
    for (int k = 0; k < 9; k++) {
        if (i + k >= 4 && i + k - 4 < n) sum += taps[k] * x[i + k - 4];
    }
    y[i] = sum;
}
