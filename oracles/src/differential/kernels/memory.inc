// Each width of load and store, and each atomic, in each kind of memory. A thread keeps to its own 64 bytes.
struct alignas(16) Three { u32 x, y, z; };
struct alignas(16) Four { u32 x, y, z, w; };
#define AT(type, offset) (*(type*)(p + (offset)))
#define FORGET() asm volatile("" ::: "memory")
#define MIX(x) (sum = sum * 1000003 + bits(x), ({ FORGET(); }))
#define TRANSFERS() ({ u64 sum = 0; \
    AT(Four, 0) = Four{ua, ub, uc, t}; FORGET(); AT(u64, 16) = b; AT(u64, 56) = a; FORGET(); AT(u32, 24) = uc; AT(u32, 52) = ua; FORGET(); \
    AT(u32, 32) = ub; AT(u32, 36) = uc; AT(u32, 40) = ua; FORGET(); AT(u32, 28) = t; FORGET(); AT(u16, 44) = wa; FORGET(); AT(u16, 46) = Wb; FORGET(); \
    AT(u8, 48 + ua % 2) = b; FORGET(); AT(u8, 49 - ua % 2) = c >> 16; FORGET(); AT(u16, 50) = wc; FORGET(); \
    MIX(AT(u8, ua % 64)); MIX(i32(AT(i8, ub % 64))); MIX(AT(u16, uc % 32 * 2)); MIX(i32(AT(i16, ua % 32 * 2))); \
    MIX(AT(u32, ub % 16 * 4)); MIX(AT(u64, uc % 8 * 8)); MIX(AT(u32, 4) - AT(u32, 40)); MIX(AT(u64, 8) - AT(u64, 48)); \
    Four four = AT(Four, ua % 4 * 16); MIX(four.x ^ four.y + four.z - four.w); \
    Three three = AT(Three, ub % 4 * 16); MIX(three.x ^ three.y + three.z); \
    MIX(HALVES(wa, AT(u16, 6))); MIX(HALVES(AT(u16, 10), wb)); MIX(HALVES(wc, AT(i8, 3))); MIX(HALVES(AT(u8, 9), wa)); sum; })
#define HALVES(low, high) EITHER(as<u32>((VECTOR(u16, 2)){u16(low), u16(high)}), u32(pair<u16>(low, high)))
#define ATOMIC(type, name, value, ...) MIX(EITHER(__hip_atomic_##name(&AT(type, 0), type(value), __ATOMIC_RELAXED, 4), ({ type x = AT(type, 0), y = value; AT(type, 0) = __VA_ARGS__; x; }))); \
    EITHER((void)__hip_atomic_##name(&AT(type, 8), type(value), __ATOMIC_RELAXED, 4), ({ type x = AT(type, 8), y = value; AT(type, 8) = __VA_ARGS__; (void)0; })); FORGET(); MIX(AT(type, 8))
#define SWAP_IF(type, expected, value) MIX(EITHER(({ type e = expected; __hip_atomic_compare_exchange_strong(&AT(type, 0), &e, type(value), __ATOMIC_RELAXED, __ATOMIC_RELAXED, 4); e; }), \
    ({ type x = AT(type, 0); if (x == type(expected)) AT(type, 0) = value; x; })))
#define INTEGER_ATOMICS(u, i) AT(u64, 0) = a; AT(u64, 8) = c; FORGET(); SWAP_IF(u, b, c); ATOMIC(u, fetch_add, b, x + y); ATOMIC(u, fetch_sub, c, x - y); \
    ATOMIC(u, fetch_min, a, least(x, y)); ATOMIC(i, fetch_max, b, most(x, y)); ATOMIC(u, fetch_xor, c, x ^ y); ATOMIC(i, fetch_min, a, least(x, y)); \
    ATOMIC(u, fetch_max, c, most(x, y)); ATOMIC(u, fetch_and, b, x & y); ATOMIC(u, fetch_or, a, x | y); ATOMIC(u, exchange, c, y)
#define FLOAT_ATOMICS(f) AT(f, 0) = sa; AT(f, 8) = sc; FORGET(); ATOMIC(f, fetch_add, sb / 4., x + y); ATOMIC(f, fetch_max, Sa, most(x, y)); ATOMIC(f, fetch_min, Sb, least(x, y))
#define ATOMICS() ({ u64 sum = 0; INTEGER_ATOMICS(u32, i32); INTEGER_ATOMICS(u64, i64); ON_DEVICE([[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]]) { FLOAT_ATOMICS(float); FLOAT_ATOMICS(double); } \
    AT(u32, 0) = ua % 4; FORGET(); MIX(EITHER(__builtin_amdgcn_atomic_inc32(&AT(u32, 0), 2, __ATOMIC_RELAXED, "agent"), ({ u32 x = AT(u32, 0); AT(u32, 0) = x >= 2 ? 0 : x + 1; x; }))); \
    MIX(EITHER(__builtin_amdgcn_atomic_dec32(&AT(u32, 0), 7, __ATOMIC_RELAXED, "agent"), ({ u32 x = AT(u32, 0); AT(u32, 0) = x ? x - 1 : 7; x; }))); MIX(AT(u32, 0)); sum; })

ON_DEVICE(__attribute__((shared))) static Four lds[4 * BLOCK];
Four stack[4];
WHEN(!uniform) {
{ u8* p = workspace + 64 * t; CHECK(TRANSFERS()); }
{ u8* p = (u8*)lds + 64 * thread; CHECK(TRANSFERS()); }
{ u8* p = (u8*)stack; CHECK(TRANSFERS()); }
// One flat access whose lanes are in all three kinds of memory, then flat accesses that are all in one.
#define OPAQUE(...) ({ u8* hidden = (__VA_ARGS__); ON_DEVICE(asm("" : "+v"(hidden));) hidden; })
for (u32 pass = 0; pass < 2; pass++) { u32 kind = (pass ? group : uc) % 3; u8* p = OPAQUE(kind == 0 ? workspace + 64 * t : kind == 1 ? (u8*)lds + 64 * thread : (u8*)stack); u64 r = TRANSFERS(); if (pass == (t & 1)) CHECK(r); }
{ u8* p = workspace + 64 * t; CHECK(ATOMICS()); }
{ u8* p = (u8*)lds + 64 * thread; CHECK(ATOMICS()); }
{ u8* p = OPAQUE(ub & 1 ? workspace + 64 * t : (u8*)lds + 64 * thread); CHECK(ATOMICS()); }

// Two addresses 64 elements apart, and data that other waves wrote.
#define BARRIER() ON_DEVICE(__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); __builtin_amdgcn_s_barrier(); __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define OF(n) (inputs + 3 * (t - thread + (n)))
#define EXCHANGE(type) BARRIER(); ON_DEVICE(((type*)lds)[thread] = a; ((type*)lds)[thread + 512] = b;) BARRIER(); \
    CHECK(EITHER(((type*)lds)[thread ^ 77] - ((type*)lds)[(thread ^ 77) + 512], type(OF(thread ^ 77)[0] - OF(thread ^ 77)[1])))
EXCHANGE(u32);
EXCHANGE(u64);
BARRIER(); ON_DEVICE(((u64*)lds)[thread] = c;) BARRIER(); CHECK(EITHER(((u64*)lds)[thread ^ 70], OF(thread ^ 70)[2]));

// A buffer descriptor's range: beyond it, loads give zero.
ON_DEVICE(auto buffer = __builtin_amdgcn_make_buffer_rsrc((void*)inputs, 0, 400, RDNA ? 0x31004000 : 0x20000);)
CHECK(EITHER(u32(__builtin_amdgcn_raw_buffer_load_b32(buffer, ua % 200 * 4, 0, 0)), ua % 200 < 100 ? ((u32*)inputs)[ua % 200] : 0));
CHECK(EITHER(as<u64>(__builtin_amdgcn_raw_buffer_load_b64(buffer, ua % 40 * 8, 16, 0)), inputs[ua % 40 + 2]));
CHECK(EITHER(({ auto r = __builtin_amdgcn_raw_buffer_load_b128(buffer, ua % 25 * 16, 0, 0); pair(r[0] ^ r[2], r[1] ^ r[3]); }), inputs[ua % 25 * 2] ^ inputs[ua % 25 * 2 + 1]));
u8* p = workspace + 64 * t;
ON_DEVICE(auto writable = __builtin_amdgcn_make_buffer_rsrc(workspace, 0, 64 * THREADS, RDNA ? 0x31004000 : 0x20000);)
ON_DEVICE(__builtin_amdgcn_raw_buffer_store_b128({ua, ub, uc, t}, writable, 64 * t, 0, 0); __builtin_amdgcn_raw_buffer_store_b64({uc, ua}, writable, 64 * t + 16, 0, 0); FORGET();)
CHECK(EITHER(AT(u64, 0) + 3 * AT(u64, 8) + 5 * AT(u64, 16), pair(ua, ub) + 3 * pair(uc, t) + 5 * pair(uc, ua)));

// Packed atomics, on integers that both formats hold exactly.
WHEN(GFX == 0x942 || GFX == 0x950 || GFX >= 0x1200) {
#define BFLOAT(x) i16(as<u32>(float(x)) >> 16)
#define PACKED_ADD(name, type, encode) AT(u32, 0) = pair<type>(encode(i8(a)), encode(i8(b))); FORGET(); \
    ON_DEVICE(asm volatile("global_atomic_pk_add_" name " %0, %1, off" :: "v"(p), "v"(u32(pair<type>(encode(i8(c)), encode(7)))) : "memory");) \
    CHECK(EITHER(u64(AT(u32, 0)), pair<type>(encode(i8(a) + i8(c)), encode(i8(b) + 7))))
PACKED_ADD("f16", f16, f16);
PACKED_ADD("bf16", i16, BFLOAT);
}
}

// A clock never runs backwards.
CHECK(EITHER(({ u64 start = __builtin_readsteadycounter(); __builtin_amdgcn_s_sleep(1); __builtin_readsteadycounter() > start; }), true));

// Scalar loads of every width, constants, and calls with a stack of their own.
#define WORDS(n) ({ u32 sum = 0; const u32* words = (const u32*)(inputs + 64 * group + 2 * n); for (int k = 0; k < n; k++) sum = sum * 31 + words[k]; sum; })
WHEN(uniform) CHECK(pair(WORDS(1) + WORDS(2) + WORDS(3), WORDS(4) + WORDS(8) + WORDS(16)));
WHEN(uniform) CHECK(((const u8*)inputs)[group] + ((const i8*)inputs)[group + 99] * 3 + ((const u16*)inputs)[group + 200] * 5 + ((const i16*)inputs)[group + 300] * 7);
static constexpr u32 table[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31};
CHECK(table[ua % 11]);
struct Calls {
    DEVICE __attribute__((noinline)) static u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) * 3; }
    DEVICE __attribute__((noinline)) static u32 square(u32 n) { return n * n; }
};
CHECK(Calls::fibonacci(ua % 6));
CHECK((ub & 1 ? Calls::fibonacci : Calls::square)(uc % 5));
