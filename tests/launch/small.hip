// Each kernel is launched as one block.
namespace maths {
template <class T> __global__ void __launch_bounds__(128) axpy(T a, const T* x, T* y) {
    y[threadIdx.x] += a * x[threadIdx.x];
}
}

__global__ void axpy_serial(float a, const float* x, float* y) {
    for (int i = 0; i < 64; i++) y[i] += a * x[i];
}

__global__ void add(const float* x, const float* y, float* sum) { sum[threadIdx.x] = x[threadIdx.x] + y[threadIdx.x]; }

__global__ void store(int* y, int count) {
    if (threadIdx.x < count) y[threadIdx.x] = threadIdx.x;
}

__global__ void idle(float*) {}

extern "C" __global__ void plain(int* y, int value) { y[threadIdx.x] = value; }

__global__ void spin(int* flag) {
    while (*(volatile int*)flag == 0) {}
}

__global__ void greet(int* y) {
    if (threadIdx.x == 3) printf("thread %d reads %d\n", threadIdx.x, y[3]);
}

struct Span {
    char step;
    long long* data;
};

struct Job {
    short offset;
    Span span;
    float2 scale;
    int* optional;
};

__constant__ int table[4];
__device__ unsigned calls;

__global__ void from_struct(Job job) {
    int i = threadIdx.x;
    job.span.data[i] = job.offset + job.span.step * i + job.scale.y * table[i % 4] + (job.optional ? 1000 : 0);
    atomicAdd(&calls, 1);
}
