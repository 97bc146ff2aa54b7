#include "portable.h"

__device__ inline float block_sum(float value) {
    return block_reduce(value, [](float a, float b) { return a + b; });
}

// One block for each row.
__global__ void softmax(const float* x, float* y, int width) {
    x += blockIdx.x * width;
    y += blockIdx.x * width;
    float top = x[0], total = 0;
    for (int k = threadIdx.x; k < width; k += blockDim.x) top = fmaxf(top, x[k]);
    top = block_reduce(top, [](float a, float b) { return fmaxf(a, b); });
    for (int k = threadIdx.x; k < width; k += blockDim.x) total += expf(x[k] - top);
    total = block_sum(total);
    for (int k = threadIdx.x; k < width; k += blockDim.x) y[k] = expf(x[k] - top) / total;
}

// One block for each row.
__global__ void layer_norm(const Half* x, const Half* gain, Half* y, int width, float epsilon) {
    x += blockIdx.x * width;
    y += blockIdx.x * width;
    float sum = 0, squares = 0;
    for (int k = threadIdx.x; k < width; k += blockDim.x) sum += x[k];
    float mean = block_sum(sum) / width;
    for (int k = threadIdx.x; k < width; k += blockDim.x) squares += (x[k] - mean) * (x[k] - mean);
    float scale = rsqrtf(block_sum(squares) / width + epsilon);
    for (int k = threadIdx.x; k < width; k += blockDim.x) y[k] = Half((x[k] - mean) * scale * gain[k]);
}
