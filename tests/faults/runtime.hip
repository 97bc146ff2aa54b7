// Kernels that call the runtime through the hostcall buffer.
#include <hip/hip_runtime.h>
#include <cassert>

extern "C" __global__ void assertion(int* out, int wrong) {
    assert(!wrong || threadIdx.x != 70); // assertion
}

extern "C" __global__ void greeting(int* out, int wrong) {
    if (threadIdx.x % 100 == 0) {
        printf("%s %u.%03d: %5.2f%% %c %llx|%-*d|\n", "a string of more than one packet's fifty-six bytes, in a format", blockIdx.x,
               threadIdx.x, 1.5, 'z', 1ull << 40, 4, -7);
    }
}

extern "C" __global__ void heap(int* out, int wrong) {
    int* volatile allocation = (int*)malloc(40);
    allocation[9] = threadIdx.x;
    __syncthreads();
    out[blockIdx.x * blockDim.x + threadIdx.x] = allocation[9];
    free(allocation);
}
