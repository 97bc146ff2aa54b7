// A radix-2 transform of each signal of 256 complex points.
__global__ void fft(const float2* signals, float2* spectra) {
    __shared__ float2 points[256];
    int t = threadIdx.x;
    for (int k = t; k < 256; k += 128) points[__brev(k) >> 24] = signals[blockIdx.x * 256 + k];
    for (int half = 1; half < 256; half *= 2) {
        __syncthreads();
        int low = t / half * 2 * half + t % half;
        float sine, cosine;
        sincosf(-3.14159265f * (t % half) / half, &sine, &cosine);
        float2 even = points[low], odd = points[low + half];
        float real = odd.x * cosine - odd.y * sine, imaginary = odd.x * sine + odd.y * cosine;
        points[low] = make_float2(even.x + real, even.y + imaginary);
        points[low + half] = make_float2(even.x - real, even.y - imaginary);
    }
    __syncthreads();
    for (int k = t; k < 256; k += 128) spectra[blockIdx.x * 256 + k] = points[k];
}
