const float x = number(fa), y = number(fb), z = number(fc);
const double p = number(da), q = number(db);
CHECK(fa + fb);
CHECK(fa - fc);
CHECK(2.5f - fb);
CHECK(-fb * __builtin_fabsf(fc));
CHECK(__builtin_fmaf(fa, fb, fc));
CHECK(__builtin_fmaf(fa, 1.37f, -fb));
CHECK(__builtin_fmaf(fb, fc, 1.37f));
CHECK(pair(fa * fb, Fa * Fb));
CHECK(pair(__builtin_fmaf(fa, Fc, Fb), __builtin_fmaf(Fa, fc, -fb)));
CHECK(pair(fb + Fc, Fb + fc));
CHECK(fa / fb);
CHECK(1 / fc);
CHECK(__builtin_sqrtf(fa));
CHECK(da + db);
CHECK(da - 4 * dc);
CHECK(-db * __builtin_fabs(dc));
CHECK(__builtin_fma(da, db, dc));
CHECK(da / db);
CHECK(__builtin_sqrt(dc));
CHECK(pair(__builtin_fminf(x, y) + 0, __builtin_fmaxf(y, z) + 0));
CHECK(pair(__builtin_fminf(__builtin_fminf(x, z), 7) + 0, __builtin_fmaxf(__builtin_fmaxf(x, z), -7) + 0));
CHECK(__builtin_fmaxf(__builtin_fminf(fa * 3, fc * 5), fb * 7) + 0);
CHECK(pair(__builtin_fminf(__builtin_fmaxf(x * 3, -2), 4) + 0, __builtin_fminf(__builtin_fmaxf(y * 3, 0), 1) + 0));
CHECK(__builtin_fmin(da * 3, db * 5) + 0);
CHECK(__builtin_fmax(da * 3, dc * 5) + 0);
CHECK(pair(__builtin_floorf(fa), __builtin_ceilf(fb)));
CHECK(pair(__builtin_truncf(fa), __builtin_rintf(fb)));
CHECK(__builtin_roundf(fc));
CHECK(__builtin_floor(da));
CHECK(__builtin_ceil(db));
CHECK(__builtin_trunc(dc));
CHECK(__builtin_rint(da));
CHECK(__builtin_copysignf(x, y));
CHECK(__builtin_ldexpf(fa, ib % 300));
CHECK(__builtin_ldexp(da, ib % 2200));
{ int e; float m = __builtin_frexpf(within(x, -1e38f, 1e38f), &e); CHECK(pair(m, float(e))); }
{ int e; double m = __builtin_frexp(within(p, -1e308, 1e308), &e); CHECK(bits(m) + e); }
CHECK(pair(float(ia), float(ub)));
CHECK(pair(float(la), float(b)));
CHECK(pair(float(u8(a)) + float(u8(a >> 8)), float(u8(a >> 16)) - float(u8(a >> 24))));
CHECK(double(ia) + double(ub));
CHECK(double(lc) + double(b));
CHECK(pair(u32(i32(within(x, -2e9f, 2e9f))), u32(within(y, 0.f, 4e9f))));
CHECK(pair(u32(i32(within(p, -2e9, 2e9))), u32(within(q, 0., 4e9))));
CHECK(i64(within(z, -9e18f, 9e18f)));
CHECK(u64(within(p, 0., 1.8e19)));
CHECK(float(db));
CHECK(double(fc));
CHECK((fa < fb) | (fa <= fc) << 1 | (fb > fc) << 2 | (Fb >= fa) << 3 | (fa == fb) << 4 | (fb != fc) << 5);
CHECK(!(Fa < fb) | !(Fa <= fc) << 1 | !(Fb > fc) << 2 | !(Fc >= fa) << 3 | __builtin_islessgreater(Fa, Fb) << 4);
CHECK(__builtin_isunordered(fa, fb) | !__builtin_isunordered(fb, fc) << 1 | !__builtin_islessgreater(Fb, Fc) << 2);
CHECK((da < db) | (da <= dc) << 1 | (db > dc) << 2 | (db >= p) << 3 | (da == db) << 4 | (db != dc) << 5);
CHECK(!(p < db) | !(p <= dc) << 1 | !(q > dc) << 2 | !(dc >= da) << 3 | __builtin_islessgreater(da, q) << 4);
CHECK(__builtin_isunordered(da, db) | !__builtin_isunordered(db, dc) << 1);
CHECK(!!__builtin_isnormal(fa) | !!__builtin_isinf(fb) << 1 | !!__builtin_isfinite(fc) << 2);
CHECK(!!__builtin_isnormal(da) | !!__builtin_isinf(db) << 1 | !!__builtin_isfinite(dc) << 2);
CHECK(fa < fc ? -y : __builtin_fabsf(z));

// The approximate instructions, held against the host's library: the device checks its own error.
#define NEAR(device, host, exact) CHECK(EITHER(__builtin_fabs(device - (exact)) <= 2e-7 * __builtin_fabs(exact) + host, true))
const float small = (ia >> 8) / 8388608.f, positive = (ub >> 8) / 1024.f + 1e-3f;
const auto series = [](double x, int first, int step) {
    double sum = 0, term = first ? x : 1;
    for (int n = first; n < 40; n += step) { sum += term; term *= step == 1 ? x / (n + 1) : -x * x / ((n + 1) * (n + 2)); }
    return sum;
};
NEAR(__builtin_amdgcn_exp2f(small), 0, series(small * 0.6931471805599453, 0, 1));
NEAR(series(__builtin_amdgcn_logf(small + 3) * 0.6931471805599453, 0, 1), 0, double(small + 3));
NEAR(__builtin_amdgcn_sinf(small), 1e-9, series(small * 6.283185307179586, 1, 2));
NEAR(__builtin_amdgcn_cosf(small), 1e-9, series(small * 6.283185307179586, 0, 2));
NEAR(__builtin_amdgcn_rsqf(positive), 0, 1 / __builtin_sqrt(positive));
NEAR(__builtin_amdgcn_sqrt(positive), 0, __builtin_sqrt(positive));
CHECK(EITHER(__builtin_amdgcn_fractf(small * 100), small * 100 - floorf(small * 100)));
CHECK(EITHER(__builtin_amdgcn_fract(small * 1e3), small * 1e3 - floor(small * 1e3)));
CHECK(EITHER(__builtin_amdgcn_trig_preop(1.0 + small / 2, 0), 0x1.45f306dc9c882p-1));
