// Each kernel is followed by an equivalent scalar loop for the host. All take (a, b, out, n) with n * n elements,
// and run n/16 by n/16 workgroups of 16 by 16 threads. The host program prints the run time of one loop in seconds.
#ifdef __HIP_DEVICE_COMPILE__
#define SHARED_CODE __device__
#define PER_ELEMENT(name, type, ...) \
    extern "C" __global__ __VA_ARGS__ void name(const type* a, const type* b, type* out, int n) { \
        int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x; \
        if (row < n && column < n) out[row * n + column] = name##_element(a, b, row, column, n); \
    }
#else
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>
#define SHARED_CODE
#define PER_ELEMENT(name, type, ...) \
    __attribute__((noinline)) void name(const type* a, const type* b, type* out, int n) { \
        for (int row = 0; row < n; row++) \
            for (int column = 0; column < n; column++) out[row * n + column] = name##_element(a, b, row, column, n); \
    }
#endif

template <class T> SHARED_CODE inline T matmul_element(const T* a, const T* b, int row, int column, int n) {
    T sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    return sum;
}
PER_ELEMENT(matmul, float)

#define matmul_double_element matmul_element
PER_ELEMENT(matmul_double, double)

SHARED_CODE inline float add_element(const float* a, const float* b, int row, int column, int n) {
    return a[row * n + column] + b[row * n + column];
}
PER_ELEMENT(add, float)

SHARED_CODE inline float collatz_element(const float*, const float*, int row, int column, int n) {
    int steps = 0;
    for (unsigned long long value = row * n + column + 1; value != 1; steps++) {
        if (value % 2 == 0) value /= 2;
        else value = 3 * value + 1;
    }
    return steps;
}
PER_ELEMENT(collatz, float)

SHARED_CODE inline double potential_element(const double* a, const double* b, int row, int column, int n) {
    double sum = 0;
    for (int k = 0; k < 32; k++) sum += b[k] / sqrt(1 + (a[k] - row) * (a[k] - row) + column);
    return sum;
}
PER_ELEMENT(potential, double)

SHARED_CODE inline float maths_element(const float* a, const float* b, int row, int column, int n) {
    float x = a[row * n + column], sum = 0;
    for (int k = 0; k < 16; k++) sum += expf(x * b[k]) + sinf(x + k) * logf(x + 1 + k);
    return sum;
}
PER_ELEMENT(maths, float)

SHARED_CODE inline float spilling_element(const float* a, const float* b, int row, int column, int n) {
    float state[96], sum = 0;
#pragma unroll
    for (int i = 0; i < 96; i++) state[i] = a[row * n + (column + i) % n];
    for (int k = 0; k < n / 16; k++) {
#pragma unroll
        for (int i = 0; i < 96; i++) state[i] = state[i] * 0.25f + state[(i + 37) % 96] * b[k] * 0.5f + 0.125f;
    }
#pragma unroll
    for (int i = 0; i < 96; i++) sum += state[i];
    return sum;
}
PER_ELEMENT(spilling, float, __launch_bounds__(256) __attribute__((amdgpu_num_vgpr(24))))

#ifdef __HIP_DEVICE_COMPILE__
extern "C" __global__ void matmul_tiled(const float* a, const float* b, float* out, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int tile = 0; tile < n; tile += 16) {
        left[y][x] = a[row * n + tile + x];
        right[y][x] = b[(tile + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    out[row * n + column] = sum;
}
#endif

// Sorts each run of 256 elements.
#ifdef __HIP_DEVICE_COMPILE__
extern "C" __global__ void bitonic(const float* a, const float*, float* out, int) {
    __shared__ float keys[256];
    int i = threadIdx.y * 16 + threadIdx.x, start = (blockIdx.y * gridDim.x + blockIdx.x) * 256;
    keys[i] = a[start + i];
#define EACH_KEY __syncthreads();
#else
void bitonic(const float* a, const float*, float* out, int n) {
    memcpy(out, a, sizeof(float) * n * n);
    for (float* keys = out; keys < out + n * n; keys += 256)
#define EACH_KEY for (int i = 0; i < 256; i++)
#endif
    for (int size = 2; size <= 256; size *= 2) {
        for (int stride = size / 2; stride > 0; stride /= 2) {
            EACH_KEY if ((i & stride) == 0) {
                float low = keys[i], high = keys[i + stride];
                if ((low > high) == ((i & size) == 0)) keys[i] = high, keys[i + stride] = low;
            }
        }
    }
#ifdef __HIP_DEVICE_COMPILE__
    __syncthreads();
    out[start + i] = keys[i];
#endif
}

#ifndef __HIP_DEVICE_COMPILE__
// Writes the seconds on a line, then the bytes of the result. The inputs are those of the launch spec.
template <class T> void measure(void (*function)(const T*, const T*, T*, int), int n) {
    std::vector<T> a(n * n), b(n * n), out(n * n);
    for (long i = 0; i < n * n; i++) a[i] = i * 37 % 101 / 128.0, b[i] = i * 29 % 103 / 128.0;
    auto start = std::chrono::steady_clock::now();
    function(a.data(), b.data(), out.data(), n);
    printf("%.9f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    fwrite(out.data(), sizeof(T), out.size(), stdout);
}

int main(int, char** arguments) {
#define CASE(name, function) if (!strcmp(arguments[1], #name)) measure(function, atoi(arguments[2]))
    CASE(matmul, matmul);
    CASE(matmul_tiled, matmul);
    CASE(matmul_double, matmul_double);
    CASE(add, add);
    CASE(collatz, collatz);
    CASE(potential, potential);
    CASE(maths, maths);
    CASE(spilling, spilling);
    CASE(bitonic, bitonic);
}
#endif
