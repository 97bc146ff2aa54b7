template <int N> __global__ void scale(float* x, float a) {
    for (int k = 0; k < N; k++) x[threadIdx.x * N + k] *= a;
}
template __global__ void scale<2>(float*, float);
