template <class T> __global__ void vector_add(const T* a, const T* b, T* sum, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] = a[i] + b[i];
}
