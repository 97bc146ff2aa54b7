#include "portable.h"

// The largest value in the high half of `best`, and the last index that holds it in the low half.
__global__ void argmax(const unsigned* x, unsigned long long* best, int n) {
    unsigned long long mine = 0;
    auto larger = [](unsigned long long a, unsigned long long b) { return a > b ? a : b; };
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        mine = larger(mine, (unsigned long long)x[i] << 32 | i);
    }
    mine = block_reduce(mine, larger);
    if (threadIdx.x == 0) atomicMax(best, mine);
}
