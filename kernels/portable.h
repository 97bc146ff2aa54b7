// What AMD and NVIDIA spell differently.
#pragma once

// The lanes that a shuffle can reach. On RDNA 1 to 3 it stays within one half of a wave64.
#ifdef __GFX9__
constexpr int team_size = 64;
#else
constexpr int team_size = 32;
#endif

#ifdef __HIP__
template <class T> __device__ T shuffle_xor(T value, int mask) { return __shfl_xor(value, mask, team_size); }
template <class T> __device__ T shuffle_up(T value, int lanes) { return __shfl_up(value, lanes, team_size); }
__device__ inline unsigned long long wave_votes(bool vote) { return __ballot(vote); }

typedef _Float16 Half;
#else
template <class T> __device__ T shuffle_xor(T value, int mask) { return __shfl_xor_sync(~0u, value, mask); }
template <class T> __device__ T shuffle_up(T value, int lanes) { return __shfl_up_sync(~0u, value, lanes); }
__device__ inline unsigned long long wave_votes(bool vote) { return __ballot_sync(~0u, vote); }

// NVRTC has no `__half` without the toolkit's headers.
struct Half {
    unsigned short bits;
    __device__ Half(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
    __device__ operator float() const {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
};
#endif

// Combines one value from each thread of a block of whole waves, and gives every thread the result.
template <class T, class Combine> __device__ T block_reduce(T value, Combine combine) {
    __shared__ T of_team[32];
    for (int mask = team_size / 2; mask > 0; mask /= 2) value = combine(value, shuffle_xor(value, mask));
    __syncthreads();
    if (threadIdx.x % team_size == 0) of_team[threadIdx.x / team_size] = value;
    __syncthreads();
    value = of_team[0];
    for (int team = 1; team < blockDim.x / team_size; team++) value = combine(value, of_team[team]);
    return value;
}
