#include "portable.h"

// Sorts each row of 256 with a bitonic network.
__global__ void sort_bitonic(float* keys) {
    __shared__ float row[256];
    int t = threadIdx.x;
    row[t] = keys[blockIdx.x * 256 + t];
    for (int run = 2; run <= 256; run *= 2) {
        for (int distance = run / 2; distance > 0; distance /= 2) {
            __syncthreads();
            int other = t ^ distance;
            if (other > t && (row[t] > row[other]) == ((t & run) == 0)) {
                float held = row[t];
                row[t] = row[other];
                row[other] = held;
            }
        }
    }
    __syncthreads();
    keys[blockIdx.x * 256 + t] = row[t];
}

// How many threads of the block before this one vote yes, and how many do in all.
__device__ inline int2 count_votes(bool vote) {
    __shared__ int of_wave[32];
    int lane = threadIdx.x % warpSize, wave = threadIdx.x / warpSize;
    unsigned long long votes = wave_votes(vote);
    __syncthreads();
    if (lane == 0) of_wave[wave] = __popcll(votes);
    __syncthreads();
    int before = __popcll(votes & ((1ull << lane) - 1)), all = 0;
    for (int other = 0; other < blockDim.x / warpSize; other++) {
        if (other < wave) before += of_wave[other];
        all += of_wave[other];
    }
    return make_int2(before, all);
}

// The stable order of each row of 256 keys, one bit at a time.
__global__ void sort_radix(const unsigned char* keys, short* order) {
    __shared__ short places[256];
    int t = threadIdx.x;
    short place = t;
    for (int bit = 0; bit < 8; bit++) {
        bool is_low = (keys[blockIdx.x * 256 + place] >> bit & 1) == 0;
        int2 low = count_votes(is_low);
        places[is_low ? low.x : low.y + t - low.x] = place;
        __syncthreads();
        place = places[t];
    }
    order[blockIdx.x * 256 + t] = place;
}

// Moves the positive values of each row to its front, in order.
__global__ void compact(const int* x, int* kept, int* counts) {
    int first = blockIdx.x * blockDim.x, value = x[first + threadIdx.x];
    int2 positive = count_votes(value > 0);
    if (value > 0) kept[first + positive.x] = value;
    if (threadIdx.x == 0) counts[blockIdx.x] = positive.y;
}
