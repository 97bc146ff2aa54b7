#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

__global__ void weighted_scan(const int* image, const __half* weights, float* sums, int rows, int width) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
    for (int k = 0; k < width; k++) {
        sum += image[row * width + k] * __half2float(weights[k]);
        sums[row * width + k] = sum;
    }
}
