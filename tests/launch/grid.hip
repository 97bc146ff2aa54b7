// mock_hip.c implements the same kernel.
__device__ int bias;

// Adds `bias` and the thread's x and y coordinates to one element of `y`, in grid order.
extern "C" __global__ void accumulate(int* y, int count) {
    int workgroup = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    int index = workgroup * blockDim.x * blockDim.y * blockDim.z + thread;
    if (index < count) y[index] += bias + 100000 * blockIdx.y + 10000 * blockIdx.x + 100 * threadIdx.y + threadIdx.x;
}
