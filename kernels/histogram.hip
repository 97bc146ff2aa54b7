__device__ unsigned counts[256];

// Each block counts in shared memory, and then adds its counts to the device's.
__global__ void histogram(const unsigned char* bytes, int n) {
    __shared__ unsigned ours[256];
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) ours[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(&ours[bytes[i]], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&counts[bin], ours[bin]);
}
