// Kernels with one planted cause of register pressure each. The tests find the planted lines by their comments.

__device__ inline float weigh(float sum, float value, float weight) {
    return fmaf(value, weight, sum);  // planted: accumulator
}

extern "C" __global__ __launch_bounds__(256) void accumulator(const float* in, const float* weights, float* out, int n) {
    float sums[96] = {};
#pragma unroll 1
    for (int i = 0; i < n; ++i) {
        float value = in[i * 256 + threadIdx.x];
#pragma unroll
        for (int k = 0; k < 96; ++k)
            sums[k] = weigh(sums[k], value, weights[i * 96 + k]);  // planted: call
    }
#pragma unroll
    for (int k = 0; k < 96; ++k)
        out[k * 256 + threadIdx.x] = sums[k];
}

extern "C" __global__ __launch_bounds__(256) void hoisted(const float* in, float* out, int n) {
    float early[100];
#pragma unroll
    for (int k = 0; k < 100; ++k)
        early[k] = in[threadIdx.x * 100 + k];  // planted: load
    float a = 1, b = 2, c = 3, d = 4;
#pragma unroll 1
    for (int i = 0; i < n; ++i) {
        float4* cell = reinterpret_cast<float4*>(out) + i * 256 + threadIdx.x;
        float4 old = *cell;
        *cell = make_float4(a, b, c, d);
        a = a * old.x + d, b = b * old.y + a, c = c * old.z + b, d = d * old.w + c;
    }
    float sum = a + b + c + d;
#pragma unroll
    for (int k = 0; k < 100; ++k)
        sum = sum * early[k] + 1;  // planted: late use
    out[threadIdx.x] = sum;
}

extern "C" __global__ __launch_bounds__(256) void indexed(const int* in, int* out) {
    int table[200];
#pragma unroll
    for (int k = 0; k < 200; ++k)
        table[k] = in[k] * threadIdx.x;
    out[threadIdx.x] = table[in[threadIdx.x] % 200];  // planted: index
}

// The default launch bound leaves too few registers for these sums, and the table is no spill.
extern "C" __global__ void unbounded(const float* in, float* out, int n) {
    float sums[240] = {};
    float table[100];
#pragma unroll
    for (int k = 0; k < 100; ++k)
        table[k] = in[k] * threadIdx.x;  // planted: fill
    asm volatile("" ::: "memory");
#pragma unroll 1
    for (int i = 0; i < n; ++i) {
        float value = table[(i + threadIdx.x) % 100];  // planted: lookup
#pragma unroll
        for (int k = 0; k < 240; ++k)
            sums[k] = fmaf(sums[k], value, k);  // planted: spills
    }
#pragma unroll
    for (int k = 0; k < 240; ++k)
        out[k * 256 + threadIdx.x] = sums[k];
}

extern "C" __global__ __launch_bounds__(256) void lean(const float* in, float* out) {
    out[threadIdx.x] = 2 * in[threadIdx.x];
}
