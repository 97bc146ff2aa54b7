// Through double, so that the host rounds once.
#define H(...) f16(double(__VA_ARGS__))
#define HALF(name, ...) f16(__builtin_##name##f16(__VA_ARGS__))
const f16 x = number(ha), y = number(Hb), z = number(hc);
CHECK(EITHER(ha + Hb, H(double(ha) + Hb)));
CHECK(EITHER(Ha - hc, H(double(Ha) - hc)));
CHECK(EITHER(-hb * HALF(fabs, hc), H(-double(hb) * fabs(double(hc)))));
CHECK(EITHER(HALF(fma, ha, Hb, hc), H(fma(double(ha), double(Hb), double(hc)))));
CHECK(EITHER(HALF(fma, hb, f16(1.375), Hc), H(fma(double(hb), 1.375, double(Hc)))));
CHECK(EITHER(ha / hb, H(double(ha) / hb)));
CHECK(EITHER(HALF(sqrt, Hc), H(sqrt(double(Hc)))));
CHECK(pair(EITHER(HALF(floor, ha), H(floor(double(ha)))), EITHER(HALF(ceil, hb), H(ceil(double(hb))))));
CHECK(pair(EITHER(HALF(trunc, Ha), H(trunc(double(Ha)))), EITHER(HALF(rint, Hb), H(rint(double(Hb))))));
CHECK(EITHER(HALF(fmin, x, y) + f16(0), H(fmin(double(x), double(y)) + 0)));
CHECK(EITHER(HALF(fmax, HALF(fmax, x, y), z) + f16(0), H(fmax(fmax(double(x), double(y)), double(z)) + 0)));
CHECK(EITHER(HALF(ldexp, ha, sb % 50), H(ldexp(double(ha), sb % 50))));
CHECK(pair(f16(fa), f16(Fb)));
CHECK(f16(da));
CHECK(pair(float(hb), float(Hc)));
CHECK(least(float(ha), 0.5f));  // The compiler counts on the conversion to quiet a signaling NaN.
CHECK(pair(f16(sa), f16(Wb)));
CHECK(pair(u16(i16(within(x, f16(-32000), f16(32000)))), u16(within(y, f16(0), f16(65000)))));
CHECK(__builtin_fmaf(float(Ha), fb, float(hc)));
CHECK(__builtin_fmaf(float(ha), 2.f, -fc));
CHECK(pair(f16(__builtin_fmaf(float(hb), float(Ha), Fc)), f16(__builtin_fmaf(float(Hb), Fa, float(Hc)))));
CHECK((ha < hb) | (ha <= Hc) << 1 | (Hb > hc) << 2 | !(hb >= Ha) << 3 | (Ha == Hb) << 4 | (hb != hc) << 5);
CHECK(EITHER(__builtin_amdgcn_classh(ha, 0x90), (wa & 0x7c00) == 0 && (wa & 0x3ff) != 0));
CHECK(wa & 1 ? -x : y);

CHECK(pair(u16(wa + Wb), u16(Wa - wc)));
CHECK(u16(u32(wb) * Wc + wa));
CHECK(pair(u16(wa << (wb & 15)), u16(Wa >> (wc & 15))));
CHECK(i16(Sb >> (wa & 15)));
CHECK(pair(least(wa, Wb), most(Wa, wc)));
CHECK(pair(least(sa, Sb), within<i16>(Sc, -100, 300)));
CHECK((wa < Wb) | (sa < Sc) << 1 | (wb == wc) << 2 | (Wb != wa) << 3 | (wc > 500) << 4 | (sb >= sc) << 5 | (u8(a) == u8(c >> 8)) << 6);
CHECK(pair(u16(wa & Wb), u16(~Wc ^ wb | Wa)));

ON_DEVICE(typedef VECTOR(f16, 2) f16x2; typedef VECTOR(u16, 2) u16x2; typedef VECTOR(i16, 2) i16x2;)
ON_DEVICE(const f16x2 pa = as<f16x2>(a), pb = as<f16x2>(b), pc = as<f16x2>(c);)
ON_DEVICE(const u16x2 qa = as<u16x2>(a), qb = as<u16x2>(b), qc = as<u16x2>(c); const i16x2 ra = as<i16x2>(a), rb = as<i16x2>(b);)
#define PACKED(type, device, low, high) CHECK(EITHER(({ auto r = device; pair<type>(r.x, r.y); }), pair<type>(low, high)))
PACKED(f16, pa + pb.yx, H(double(ha) + Hb), H(double(Ha) + hb));
PACKED(f16, pb * -pc.xx, H(hb * -double(hc)), H(Hb * -double(hc)));
PACKED(f16, pc * f16(2), H(hc * 2.), H(Hc * 2.));
PACKED(f16, __builtin_elementwise_fma(pa, pb, pc), H(fma(double(ha), double(hb), double(hc))), H(fma(double(Ha), double(Hb), double(Hc))));
PACKED(f16, __builtin_elementwise_max(pa * f16(2), pc * f16(4)) + f16(0), H(fmaxf(H(ha * 2.), H(hc * 4.)) + 0.), H(fmaxf(H(Ha * 2.), H(Hc * 4.)) + 0.));
PACKED(f16, __builtin_convertvector(((VECTOR(float, 2)){fb, Fc}), f16x2), fb, Fc);
PACKED(u16, qa + qb, wa + wb, Wa + Wb);
PACKED(u16, qa - qc.yx + u16(3), wa - Wc + 3, Wa - wc + 3);
PACKED(u16, qb * qc + qa.yy, u32(wb) * wc + Wa, u32(Wb) * Wc + Wa);
PACKED(u16, qa << (qb & u16(15)), wa << (wb & 15), Wa << (Wb & 15));
PACKED(u16, qc >> u16(3), wc >> 3, Wc >> 3);
PACKED(i16, ra >> (rb & i16(15)), sa >> (sb & 15), Sa >> (Sb & 15));
PACKED(i16, __builtin_elementwise_min(ra, rb), least(sa, sb), least(Sa, Sb));
PACKED(u16, __builtin_elementwise_max(qa, qc), most(wa, wc), most(Wa, Wc));
PACKED(u16, __builtin_elementwise_sub_sat(qa, qb), most(wa - wb, 0), most(Wa - Wb, 0));
PACKED(i16, __builtin_elementwise_add_sat(ra, rb), within(sa + sb, -32768, 32767), within(Sa + Sb, -32768, 32767));

ON_HOST(const auto bfloat = [](float x) { u32 u = as<u32>(x); return u16((u + 0x7fff + (u >> 16 & 1)) >> 16); };)
CHECK(pair(EITHER(as<u16>(__bf16(number(fa))), bfloat(number(fa))), EITHER(as<u16>(__bf16(number(Fb))), bfloat(number(Fb)))));
CHECK(EITHER(float(as<__bf16>(Wa)) * fb, as<float>(ua & 0xffff0000) * fb));
