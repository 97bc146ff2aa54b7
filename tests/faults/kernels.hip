// Each kernel has a bug if `wrong` is 1, and is correct if it is 0. A comment with the kernel's name marks the line of
// the expected fault. `out` has 256 ints, and a launch has two workgroups of 128 threads.
#include <hip/hip_runtime.h>

#define KERNEL(name) extern "C" __global__ void name(int* out, int wrong)
#define THREAD (blockIdx.x * 128 + threadIdx.x)

KERNEL(write_past_end) {
    out[THREAD + wrong] = 1; // write_past_end
}

KERNEL(read_before_start) {
    if (out[(int)THREAD - wrong] == 12345) out[0] = 1; // read_before_start
}

KERNEL(vector_tail) {
    int4 four = *(int4*)(out + (threadIdx.x < 127 ? 0 : 252 + wrong)); // vector_tail
    if (four.x + four.y + four.z + four.w == 12345) out[0] = 1;
}

KERNEL(scalar_tail) {
    int sum = out[254 + wrong] + out[255 + wrong]; // scalar_tail
    if (sum == 12345) out[0] = 1;
}

KERNEL(atomic_past_end) {
    atomicAdd(out + 255 + wrong, 1); // atomic_past_end
}

KERNEL(null_pointer) {
    (wrong ? nullptr : (volatile int*)out)[THREAD] = 1; // null_pointer
}

KERNEL(lds_past_end) {
    __shared__ int tile[128];
    tile[threadIdx.x + wrong] = 1; // lds_past_end
    __syncthreads();
    out[THREAD] = tile[threadIdx.x ^ 1];
}

// Waves run in order, so each later wave finds what it reads: the output is right with or without the barrier.
KERNEL(read_after_write) {
    __shared__ int tile[128];
    tile[threadIdx.x] = threadIdx.x;
    if (!wrong) __syncthreads();
    out[THREAD] = tile[threadIdx.x % 32]; // read_after_write
}

KERNEL(write_after_read) {
    __shared__ int tile[128];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    int seen = tile[127];
    if (!wrong) __syncthreads();
    tile[threadIdx.x] = seen + 1; // write_after_read
    __syncthreads();
    out[THREAD] = tile[threadIdx.x ^ 64];
}

KERNEL(conflicting_writes) {
    __shared__ volatile int flag;
    flag = wrong ? threadIdx.x / 64 : 7; // conflicting_writes
    __syncthreads();
    out[THREAD] = flag;
}

KERNEL(shared_bytes) {
    __shared__ char bytes[256];
    bytes[threadIdx.x % 64 * 4 + threadIdx.x / 64 * (1 - wrong)] = threadIdx.x; // shared_bytes
    __syncthreads();
    out[THREAD] = bytes[threadIdx.x % 64 * 4];
}

KERNEL(histogram) {
    __shared__ int bins[8];
    if (threadIdx.x < 8) bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[threadIdx.x % 8], 1);
    if (!wrong) __syncthreads();
    if (threadIdx.x >= 120) out[THREAD] = bins[threadIdx.x % 8]; // histogram
}

KERNEL(stranded_barrier) {
    __shared__ volatile int go;
    go = 0;
    __syncthreads();
    while (threadIdx.x >= 64 && wrong && !go) {}
    __syncthreads(); // stranded_barrier
    go = 1;
    out[THREAD] = 1;
}

KERNEL(trap) {
    if (wrong && THREAD == 200) __builtin_trap(); // trap
    out[THREAD] = 1;
}

__device__ __noinline__ int descend(int depth) {
    volatile int frame[8];
    frame[depth % 8] = depth;
    return depth ? descend(depth - 1) + frame[depth % 8] : 0;
}

KERNEL(deep_recursion) {
    out[THREAD] = descend(wrong ? 1000000 : 50);
}

KERNEL(endless_loop) {
    for (volatile int count = 0; count < 10; count += 1 - wrong) {}
    out[THREAD] = 1;
}

// The remaining kernels are correct, and would be false positives of a naive check.

KERNEL(early_return) {
    if (threadIdx.x >= 64) return;
    __syncthreads();
    out[THREAD] = 1;
}

KERNEL(compare_and_swap_loop) {
    __shared__ int largest;
    __shared__ double total;
    if (threadIdx.x == 0) largest = total = 0;
    __syncthreads();
    if (*(volatile int*)&largest < (int)threadIdx.x) atomicMax(&largest, threadIdx.x);
    atomicAdd(&total, 1.0);
    __syncthreads();
    out[THREAD] = largest + total;
}

KERNEL(lock) {
    __shared__ int held;
    __shared__ volatile int count;
    if (threadIdx.x == 0) held = count = 0;
    __syncthreads();
    if (threadIdx.x % 64 == 0) {
        while (atomicCAS(&held, 0, 1)) {}
        count = count + 1;
        atomicExch(&held, 0);
    }
    __syncthreads();
    out[THREAD] = count;
}

KERNEL(flag_between_waves) {
    __shared__ int ready, message;
    if (threadIdx.x == 0) ready = 0;
    __syncthreads();
    if (threadIdx.x == 127) {
        message = 42;
        __hip_atomic_store(&ready, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
    }
    if (threadIdx.x == 0) {
        while (!__hip_atomic_load(&ready, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) {}
        out[THREAD] = message;
    }
}

KERNEL(grid_barrier) {
    if (threadIdx.x == 0) {
        atomicAdd(out, 1);
        while (atomicAdd(out, 0) < gridDim.x) {}
    }
    __syncthreads();
}

KERNEL(widened_load) {
    int sum;
    asm volatile("s_load_dwordx4 s[40:43], %1, 1012\ns_waitcnt lgkmcnt(0)\ns_add_u32 %0, s40, s42"
                 : "=s"(sum) : "s"(out) : "s40", "s41", "s42", "s43", "scc");
    if (sum == 12345) out[0] = 1;
}
