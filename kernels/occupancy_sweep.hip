// Kernels from few registers to all of them, for holding our occupancy against a driver's. They are never launched.
template <int Values, int SharedBytes> __global__ void __launch_bounds__(Values < 48 ? 1024 : 256) hold(float* data) {
    __shared__ volatile char shared[SharedBytes];
    shared[threadIdx.x] = data[0];
    float held[Values];
    volatile float* ordered = data + shared[0];
#pragma unroll
    for (int k = 0; k < Values; k++) held[k] = ordered[k];
#pragma unroll
    for (int k = 0; k < Values; k++) ordered[k] = held[Values - 1 - k];
}

template __global__ void hold<1, 16>(float*);
template __global__ void hold<20, 1000>(float*);
template __global__ void hold<28, 40000>(float*);
template __global__ void hold<36, 16>(float*);
template __global__ void hold<44, 5000>(float*);
template __global__ void hold<54, 16>(float*);
template __global__ void hold<62, 12345>(float*);
template __global__ void hold<70, 16>(float*);
template __global__ void hold<78, 2048>(float*);
template __global__ void hold<90, 16>(float*);
template __global__ void hold<104, 30000>(float*);
template __global__ void hold<120, 16>(float*);
template __global__ void hold<140, 700>(float*);
template __global__ void hold<160, 16>(float*);
template __global__ void hold<200, 49152>(float*);
template __global__ void hold<240, 16>(float*);
