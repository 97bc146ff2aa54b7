// Makes one function body a GPU kernel and a host program. The body sees:
//   a, b, c           three inputs of 64 bits, and their low parts as other types: ua, ia, fa, da, ha, sa, wa...
//   t, lane           the thread's number in the grid and in its wave
//   A(n), B(n), C(n)  the inputs of lane n of the same wave
//   uniform           whether this is the second pass, in which a whole workgroup has the same inputs, so that the
//                     compiler uses scalar instructions
//   CHECK(x)          stores x under this line's number
//   EITHER(d, h)      d on the device, and h on the host
//   WHEN(condition)   guards by GFX and WAVE
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef _Float16 f16;

#ifdef __HIP_DEVICE_COMPILE__
#define DEVICE __attribute__((device))
#define EITHER(device, ...) (device)
#define ON_DEVICE(...) __VA_ARGS__
#define ON_HOST(...)
#define WHEN(...) if constexpr (__VA_ARGS__)
#define VECTOR(type, n) type __attribute__((ext_vector_type(n)))
#else
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int GFX, WAVE;
#define DEVICE
#define EITHER(device, ...) (__VA_ARGS__)
#define ON_DEVICE(...)
#define ON_HOST(...) __VA_ARGS__
#define WHEN(...) if (__VA_ARGS__)
#endif

#define INLINE DEVICE static inline __attribute__((always_inline))
#define RDNA (GFX >= 0x1000)

template <class To, class From> INLINE To as(From from) {
    To to{};
    __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

// The sign and payload of a NaN differ between processors.
template <class T> INLINE u64 bits(T x) { return as<u64>(x); }
INLINE u64 bits(bool x) { return x; }
INLINE u64 bits(f16 x) { return x != x ? 1 : as<u16>(x); }
INLINE u64 bits(float x) { return x != x ? 1 : as<u32>(x); }
INLINE u64 bits(double x) { return x != x ? 1 : as<u64>(x); }
template <class T> INLINE u64 pair(T low, T high) { return bits(low) | bits(high) << 8 * sizeof(T); }
template <class T> INLINE T least(T x, T y) { return x < y ? x : y; }
template <class T> INLINE T most(T x, T y) { return x > y ? x : y; }
template <class T> INLINE T within(T x, T low, T high) { return least(most(x, low), high); }
template <class T> INLINE T opaque(T x) { volatile T hidden = x; return hidden; }
template <class T> INLINE T number(T x) { return x != x ? T(3) : x; }

#define VIEWS(x) \
    const u32 u##x = x; const i32 i##x = x; const i64 l##x = x; const u16 w##x = x, W##x = x >> 16; \
    const i16 s##x = x, S##x = x >> 16; const float f##x = as<float>(x), F##x = as<float>(x >> 32); \
    const double d##x = as<double>(x); const f16 h##x = as<f16>(x), H##x = as<f16>(x >> 16)
#define A(n) inputs[3 * (t - lane + (n))]
#define B(n) inputs[3 * (t - lane + (n)) + 1]
#define C(n) inputs[3 * (t - lane + (n)) + 2]
#define CHECK(...) (results[(2 * (__LINE__ - 1) + uniform) * THREADS + t] = bits(__VA_ARGS__))

template <bool uniform>
INLINE void body(const u64* __restrict inputs, u64* __restrict results, u8* workspace, u32 group, u32 thread) {
    const u32 t = group * BLOCK + thread, lane = thread % WAVE;
    const u64* own = inputs + 3 * (uniform ? group : t);
    const u64 a = own[0], b = own[1], c = own[2];
    VIEWS(a); VIEWS(b); VIEWS(c);
BODY
}

#ifdef __HIP_DEVICE_COMPILE__
extern "C" __attribute__((global, amdgpu_flat_work_group_size(BLOCK, BLOCK)))
void subject(const u64* __restrict inputs, u64* __restrict results, u8* workspace) {
    body<false>(inputs, results, workspace, __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workitem_id_x());
    body<true>(inputs, results, workspace, __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workitem_id_x());
}
#else
int main(int, char** arguments) {
    static u64 inputs[3 * THREADS], results[2 * LINES * THREADS];
    static u8 workspace[64 * THREADS];
    GFX = strtol(arguments[1], 0, 16);
    WAVE = atoi(arguments[2]);
    fread(inputs, 1, sizeof inputs, fopen(arguments[3], "rb"));
    memset(results, UNWRITTEN, sizeof results);
    for (u32 t = 0; t < THREADS; t++) {
        body<false>(inputs, results, workspace, t / BLOCK, t % BLOCK);
        body<true>(inputs, results, workspace, t / BLOCK, t % BLOCK);
    }
    fwrite(results, 1, sizeof results, stdout);
}
#endif
