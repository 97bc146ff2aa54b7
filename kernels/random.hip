// Philox 2x32 with ten rounds, over the counters 0 to n - 1.
__global__ void random_philox(uint2* out, unsigned key, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    uint2 state = make_uint2(i, 0);
    for (int round = 0; round < 10; round++, key += 0x9e3779b9) {
        state = make_uint2(__umulhi(0xd256d193, state.x) ^ key ^ state.y, 0xd256d193 * state.x);
    }
    out[i] = state;
}

// Normal deviates, by Box and Muller's transform of the two halves of a SplitMix64 output.
__global__ void random_normal(double* out, unsigned long long seed, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned long long z = seed + (i + 1ull) * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    z ^= z >> 31;
    double radius = ((z >> 32) + 1) / 4294967296.0, turn = unsigned(z) / 4294967296.0;
    out[i] = sqrt(-2 * log(radius)) * cos(2 * 3.141592653589793 * turn);
}
