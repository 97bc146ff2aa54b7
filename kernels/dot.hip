#include "portable.h"

template <class T> __global__ void dot(const T* x, const T* y, T* total, int n) {
    T sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += x[i] * y[i];
    sum = block_reduce(sum, [](T a, T b) { return a + b; });
    if (threadIdx.x == 0) atomicAdd(total, sum);
}
