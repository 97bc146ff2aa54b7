// Kernels for the tests of the emulator's memory model. They need no HIP header.
#define KERNEL extern "C" __attribute__((global)) void
#define THREAD_INDEX (__builtin_amdgcn_workgroup_id_x() * 128 + __builtin_amdgcn_workitem_id_x())

KERNEL square(const int* input, int* output) { output[THREAD_INDEX] = input[THREAD_INDEX] * input[THREAD_INDEX]; }

KERNEL add_in_place(int* values, long addend) { values[THREAD_INDEX] += addend; }

KERNEL store_one(int* first, int* second, int* third, long index) {
    first[0] = third[0];
    if (THREAD_INDEX == 133) second[index] = 1; // faulting store
}

__attribute__((device)) int dispatch_count = 40;

KERNEL count_dispatch() {
    if (THREAD_INDEX == 0) dispatch_count += 1;
}

KERNEL reverse_block(int* values) {
    __attribute__((shared)) int tile[128];
    tile[THREAD_INDEX % 128] = values[THREAD_INDEX];
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    values[THREAD_INDEX] = tile[127 - THREAD_INDEX % 128];
}

KERNEL increment_flat(int* counters) {
    __attribute__((shared)) int local_counters[64];
    int* counter = (THREAD_INDEX % 2 ? local_counters : counters) + THREAD_INDEX;
    __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}
