// Instructions and modifiers that compilers emit only now and then, beside their meaning in C.
#define V(type, text, ...) CHECK(EITHER(({ type r = as<type>(c); asm(text : "+&v"(r) : "v"(ua), "v"(ub), "v"(uc) : "vcc"); r; }), type(__VA_ARGS__)))
#define S(type, text, ...) WHEN(uniform) CHECK(EITHER(({ type r = as<type>(c); u32 f; asm(text "\ns_cselect_b32 %1, 1, 0" : "+&s"(r), "=s"(f) : "s"(ua), "s"(ub), "s"(a), "s"(b) : "scc"); bits(r) + (u64(f) << 40); }), ({ bool scc = true; type r = (__VA_ARGS__); bits(r) + (u64(scc) << 40); })))
#define NONZERO(...) ({ auto n = (__VA_ARGS__); scc = n != 0; n; })
#define KEEPS "s_cmp_eq_u32 0, 0\n"
#define SUM(n, ...) ({ i64 sum = 0; for (int k = 0; k < n; k++) sum += (__VA_ARGS__); sum; })
#define BYTE(x) int(u8(x >> 8 * k))
#define SIGNED_BYTE(x) int(i8(x >> 8 * k))
const bool has_sdwa = GFX < 0x1100, has_dots = GFX != 0x900 && GFX != 0x1010;

WHEN(!uniform) {
V(u32, "v_sad_u8 %0, %1, %2, %3", uc + SUM(4, abs(BYTE(a) - BYTE(b))));
V(u32, "v_sad_u16 %0, %1, %2, %3", uc + abs(wa - wb) + abs(Wa - Wb));
V(u32, "v_sad_u32 %0, %1, %2, %3", uc + most(ua, ub) - least(ua, ub));
V(u32, "v_msad_u8 %0, %1, %2, %3", uc + SUM(4, BYTE(b) ? abs(BYTE(a) - BYTE(b)) : 0));
V(u32, "v_lerp_u8 %0, %1, %2, %3", SUM(4, i64((BYTE(a) + BYTE(b) + (BYTE(c) & 1)) / 2) << 8 * k));
V(u32, "v_alignbyte_b32 %0, %1, %2, 3", (u64(ua) << 32 | ub) >> 24);
V(u32, "v_bfm_b32 %0, %1, %2", ((1u << (ua & 31)) - 1) << (ub & 31));
V(u32, "v_bfe_u32 %0, %1, %2, %3", ua >> (ub & 31) & (1u << (uc & 31)) - 1);
V(u32, "v_bfrev_b32 %0, %1", SUM(32, i64(ua >> k & 1) << (31 - k)));
V(u32, "v_and_b32 %0, 0x0f0f0f0f, %3\nv_perm_b32 %0, %1, %2, %0", SUM(4, ({ u64 both = u64(ua) << 32 | ub; int s = BYTE(c) & 15; i64(s < 8 ? u8(both >> 8 * s) : s < 12 ? (both >> (16 * (s - 8) + 15) & 1) * 255 : s == 12 ? 0 : 255) << 8 * k; })));
V(u32, "v_cvt_pk_i16_i32 %0, %1, %2", pair<i16>(within(ia, -32768, 32767), within(ib, -32768, 32767)));
V(u32, "v_cvt_pk_u16_u32 %0, %1, %2", pair<u16>(least(ua, 65535u), least(ub, 65535u)));
V(i32, "v_cvt_i32_f32 %0, %1", fa != fa ? 0 : within<double>(fa, -2147483648., 2147483647.));
V(u32, "v_cvt_u32_f32 %0, %1", fa != fa ? 0 : within<double>(fa, 0, 4294967295.));
V(float, "v_mul_f32 %0, %1, %2 clamp", fa * fb > 0 ? least(fa * fb, 1.f) : 0);
V(float, "v_subrev_f32 %0, -%1, |%2|", fabsf(fb) + fa);
V(u32, "v_mul_hi_u32_u24 %0, %1, %2", u64(ua & 0xffffff) * (ub & 0xffffff) >> 32);
V(u32, "v_mad_i32_i24 %0, %1, %2, %3", u32(i32(ua << 8) >> 8) * u32(i32(ub << 8) >> 8) + uc);
V(u32, "v_mad_u32_u16 %0, %1, %2, %3", u32(wa) * wb + uc);
V(u32, "v_xad_u32 %0, %1, %2, %3", (ua ^ ub) + uc);
V(u32, "v_add_lshl_u32 %0, %1, %2, %3", (ua + ub) << (uc & 31));
V(u32, "v_and_or_b32 %0, %1, %2, %3", ua & ub | uc);
WHEN(RDNA) V(u32, "v_xor3_b32 %0, %1, %2, %3", ua ^ ub ^ uc);
WHEN(RDNA && has_sdwa) CHECK(EITHER(({ f16 r = hc; asm("v_fmac_f16 %0, %1, %2" : "+v"(r) : "v"(ha), "v"(hb)); r; }), f16(fma(double(ha), double(hb), double(hc)))));
V(u32, "v_med3_u32 %0, %1, %2, %3", within(ua, least(ub, uc), most(ub, uc)));
CHECK(EITHER(as<u32>(__builtin_amdgcn_cvt_pkrtz(number(fa), 0.1f)), ({ f16 h = number(fa); as<u16>(h) - (fabsf(h) > fabsf(number(fa))) | 0x2e66u << 16; })));
CHECK(EITHER(as<u32>(__builtin_amdgcn_cvt_pknorm_u16(number(fa), 1)), u32(rint(within<double>(number(fa), 0, 1) * 65535)) | 0xffff0000));
CHECK(EITHER(({ u32 x = ua, y = ub; asm("v_swap_b32 %0, %1" : "+v"(x), "+v"(y)); pair(x, y); }), pair(ub, ua)));

WHEN(has_sdwa) {
V(u32, "v_or_b32_sdwa %0, %1, sext(%2) dst_sel:DWORD src0_sel:BYTE_2 src1_sel:WORD_1", u8(a >> 16) | Sb);
V(u32, "v_xor_b32_sdwa %0, %1, %2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1", uc & ~0xff00 | u8(Wa ^ ub) << 8);
V(u32, "v_mov_b32_sdwa %0, %1 dst_sel:BYTE_2 dst_unused:UNUSED_SEXT", u32(i8(a)) << 16);
V(float, "v_cvt_f32_f16_sdwa %0, -%1 src0_sel:WORD_1", -float(Ha));
}
WHEN(!RDNA) {
V(u32, "v_add_u16 %0, %1, %2", u16(wa + wb));
V(u32, "v_mad_u16 %0, %1, %2, %3 op_sel:[1,0,0,1]", wc | (u32(Wa) * wb + wc) << 16);
V(u32, "v_subrev_u32 %0, %1, %2", ub - ua);
V(u32, "v_cmp_lt_u32 vcc, %1, %3\nv_subbrev_co_u32 %0, vcc, %1, %2, vcc", ub - ua - (ua < uc));
V(u32, "v_subrev_co_u32 %0, vcc, %1, %2\nv_subb_co_u32 %0, vcc, %0, %3, vcc", ub - ua - uc - (ub < ua));
}
WHEN(GFX >= 0x90a && !RDNA) {
#define PACKED(text, low, high) CHECK(EITHER(({ u64 r = a; asm(text : "+v"(r) : "v"(b), "v"(c)); pair(as<float>(r), as<float>(r >> 32)); }), pair<float>(low, high)))
PACKED("v_pk_mul_f32 %0, %0, %1 op_sel:[1,0] op_sel_hi:[0,1]", Fa * fb, fa * Fb);
PACKED("v_pk_add_f32 %0, %1, 2.0 op_sel_hi:[1,0] neg_hi:[1,0]", fb + 2, 2 - Fb);
PACKED("v_pk_fma_f32 %0, %1, %2, %0 neg_lo:[0,0,1]", fmaf(fb, fc, -fa), fmaf(Fb, Fc, Fa));
PACKED("v_pk_mov_b32 %0, %0, %2 op_sel:[1,0]", Fa, fc);
}
WHEN(GFX < 0x942) {
V(float, "v_and_b32 %0, 0x47ffffff, %1\nv_or_b32 %0, 0x40000000, %0\nv_mad_f32 %0, %0, %0, 1.0", ({ float x = as<float>(ua & 0x47ffffff | 0x40000000); x * x + 1; }));
}
WHEN(GFX >= 0x1100) {
V(i32, "v_minmax_i32 %0, %1, %2, %3", most(least(ia, ib), ic));
V(u32, "v_maxmin_u32 %0, %1, %2, %3", least(most(ua, ub), uc));
}
WHEN(has_dots) {
CHECK(EITHER(__builtin_amdgcn_udot4(ua, ub, uc, false), u32(uc + SUM(4, BYTE(a) * BYTE(b)))));
CHECK(EITHER(__builtin_amdgcn_udot8(ua, ub, uc, true), u32(least<i64>(uc + SUM(8, (ua >> 4 * k & 15) * (ub >> 4 * k & 15)), ~0u))));
CHECK(EITHER(__builtin_amdgcn_fdot2((VECTOR(f16, 2)){f16(i8(a)), f16(i8(a >> 8))}, (VECTOR(f16, 2)){f16(i8(b)), f16(i8(b >> 8))}, sc, false), float(sc + SUM(2, SIGNED_BYTE(a) * SIGNED_BYTE(b)))));
WHEN(has_sdwa) CHECK(EITHER(__builtin_amdgcn_sdot4(ua, ub, uc, false), i32(uc + SUM(4, SIGNED_BYTE(a) * SIGNED_BYTE(b)))));
WHEN(has_sdwa) CHECK(EITHER(__builtin_amdgcn_sdot2(as<VECTOR(i16, 2)>(a), as<VECTOR(i16, 2)>(b), uc, false), i32(uc + sa * sb + Sa * Sb)));
WHEN(!has_sdwa) CHECK(EITHER(__builtin_amdgcn_sudot4(true, ua, false, ub, uc, false), i32(uc + SUM(4, SIGNED_BYTE(a) * BYTE(b)))));
}
WHEN(GFX == 0x942 || GFX == 0x950 || GFX >= 0x1200) {
// E4M3 has a bias of 8 on gfx942 and of 7 elsewhere. The top exponent, which has the NaNs, is left out.
const u32 fp8 = ua & 0x37373737 | 0x08080808;
#define FP8(k) ldexpf(8 + (fp8 >> 8 * k & 7), (fp8 >> (8 * k + 3) & 15) - (GFX == 0x942 ? 11 : 10))
CHECK(EITHER(__builtin_amdgcn_cvt_f32_fp8(fp8, 2), FP8(2)));
CHECK(EITHER(as<u64>(__builtin_amdgcn_cvt_pk_f32_fp8(fp8, true)), pair(FP8(2), FP8(3))));
CHECK(EITHER(u32(__builtin_amdgcn_cvt_pk_fp8_f32(__builtin_amdgcn_cvt_f32_fp8(fp8, 1) * 1.01f, -__builtin_amdgcn_cvt_f32_fp8(fp8, 3), ub, true)), wb | (fp8 >> 8 & 255) << 16 | (fp8 >> 24 | 128) << 24));
CHECK(EITHER(__builtin_amdgcn_cvt_f32_bf8(fp8, 0), float(as<f16>(fp8 << 8)) / (GFX == 0x942 ? 2 : 1)));
}
// A comparison of every kind that narrows EXEC.
#define CMP(name, x, y, ...) EITHER(({ u32 r; WHEN(WAVE == 64) asm("v_cmp_" name " vcc, %1, %2\nv_cndmask_b32 %0, 0, 1, vcc" : "=v"(r) : "v"(x), "v"(y) : "vcc"); else asm("v_cmp_" name " vcc_lo, %1, %2\nv_cndmask_b32 %0, 0, 1, vcc_lo" : "=v"(r) : "v"(x), "v"(y) : "vcc"); r; }), u32(__VA_ARGS__))
#define CMPX(name, x, y, ...) EITHER(({ u32 r = 0; u64 saved; asm volatile("s_mov_b64 %1, exec\nv_cmpx_" name " %2, %3\nv_mov_b32 %0, 1\ns_mov_b64 exec, %1" : "+v"(r), "=&s"(saved) : "v"(x), "v"(y) : "vcc"); r; }), u32(__VA_ARGS__))
#define BOTH(name, x, y, ...) (CMP(name, x, y, __VA_ARGS__) | CMPX(name, x, y, __VA_ARGS__) << 1)
#define ORDERS(type, x, y) BOTH("lt_" type, x, y, x < y) | BOTH("le_" type, x, y, x <= y) << 2 | BOTH("gt_" type, x, y, x > y) << 4 | BOTH("ge_" type, x, y, x >= y) << 6 | BOTH("eq_" type, x, y, x == y) << 8
#define INTEGERS(type, x, y) CHECK(ORDERS(type, x, y) | BOTH("ne_" type, x, y, x != y) << 10)
#define FLOATS(type, x, y) CHECK(ORDERS(type, x, y) | BOTH("neq_" type, x, y, x != y) << 10 | BOTH("nlt_" type, x, y, !(x < y)) << 12 | BOTH("nle_" type, x, y, !(x <= y)) << 14 | BOTH("ngt_" type, x, y, !(x > y)) << 16 | BOTH("nge_" type, x, y, !(x >= y)) << 18 | BOTH("lg_" type, x, y, x < y || x > y) << 20 | BOTH("nlg_" type, x, y, !(x < y || x > y)) << 22 | BOTH("o_" type, x, y, x == x && y == y) << 24 | BOTH("u_" type, x, y, x != x || y != y) << 26)
INTEGERS("u32", ua, ub);
INTEGERS("i32", ia, ib);
INTEGERS("u64", a, b);
INTEGERS("i64", la, lb);
FLOATS("f32", fa, fb);
FLOATS("f64", da, db);
WHEN(has_sdwa) INTEGERS("u16", wa, wb);
WHEN(has_sdwa) INTEGERS("i16", sa, sb);
WHEN(has_sdwa) FLOATS("f16", ha, hb);
}

S(u32, "s_absdiff_i32 %0, %2, %3", NONZERO(i32(ua - ub) < 0 ? ub - ua : ua - ub));
S(u32, "s_lshl2_add_u32 %0, %2, %3", (scc = (u64(ua) * 4 + ub) >> 32, ua * 4 + ub));
S(u32, "s_lshl1_add_u32 %0, %2, %3", (scc = (u64(ua) * 2 + ub) >> 32, ua * 2 + ub));
S(u32, "s_lshl3_add_u32 %0, %2, %3", (scc = (u64(ua) * 8 + ub) >> 32, ua * 8 + ub));
S(u32, "s_lshl4_add_u32 %0, %2, %3", (scc = (u64(ua) * 16 + ub) >> 32, ua * 16 + ub));
S(u32, "s_addk_i32 %0, 0x8001", (scc = i64(ic) - 0x7fff != i32(uc - 0x7fff), uc - 0x7fff));
S(u32, KEEPS "s_mulk_i32 %0, 0xfffd", uc * -3);
S(u32, "s_bfe_i32 %0, %2, 0x70005", NONZERO(i32(ua << 20) >> 25));
S(u64, "s_bfe_u64 %0, %4, 0x1f0021", NONZERO(a >> 33));
S(u64, "s_bfe_i64 %0, %4, 0x280004", NONZERO(i64(a << 20) >> 24));
S(u64, KEEPS "s_bfm_b64 %0, %2, %3", ((1ull << (ua & 63)) - 1) << (ub & 63));
S(u32, KEEPS "s_bfm_b32 %0, %2, %3", ((1u << (ua & 31)) - 1) << (ub & 31));
S(u32, KEEPS "s_bitset0_b32 %0, %2", uc & ~(1u << (ua & 31)));
S(u32, KEEPS "s_bitset1_b32 %0, %2", uc | 1u << (ua & 31));
S(u32, "s_bitcmp0_b32 %2, %3", (scc = !(ua >> (ub & 31) & 1), uc));
S(u32, "s_bitcmp1_b32 %2, %3", (scc = ua >> (ub & 31) & 1, uc));
S(u32, "s_bitcmp1_b64 %4, %3\ns_cmov_b32 %0, %2", (scc = a >> (ub & 63) & 1) ? ua : uc);
S(u32, "s_bcnt0_i32_b32 %0, %2", NONZERO(__builtin_popcount(~ua)));
S(u32, KEEPS "s_brev_b32 %0, %2", SUM(32, i64(ua >> k & 1) << (31 - k)));
S(u32, KEEPS "s_flbit_i32_i64 %0, %4", la == la >> 63 ? -1 : __builtin_clrsbll(la) + 1);
S(u32, KEEPS "s_pack_lh_b32_b16 %0, %2, %3", pair(wa, Wb));
S(u32, KEEPS "s_pack_hh_b32_b16 %0, %2, %3", pair(Wa, Wb));
S(u32, "s_orn2_b32 %0, %2, %3\ns_nor_b32 %0, %0, 5\ns_nand_b32 %0, %0, %3\ns_xnor_b32 %0, %0, %2\ns_not_b32 %0, %0", NONZERO(~(~(ua | ~ub | 5) & ub) ^ ua));
S(u64, "s_orn2_b64 %0, %4, %5\ns_nor_b64 %0, %0, 5\ns_nand_b64 %0, %0, %5\ns_xnor_b64 %0, %0, %4\ns_not_b64 %0, %0", NONZERO(~(~(a | ~b | 5) & b) ^ a));
#define SCMP(name, ...) "s_cmp" name ", " #__VA_ARGS__ "\ns_addc_u32 %0, %0, %0\n"
#define SCMPS(k, type, y) "s_mov_b32 %0, 0\n" SCMP(k "_lt_" type " %2", y) SCMP(k "_le_" type " %2", y) SCMP(k "_gt_" type " %2", y) SCMP(k "_ge_" type " %2", y) SCMP(k "_eq_" type " %2", y) SCMP(k "_lg_" type " %2", y) KEEPS
#define RELATIONS(x, y) (x < y) << 5 | (x <= y) << 4 | (x > y) << 3 | (x >= y) << 2 | (x == y) << 1 | (x != y)
S(u32, SCMPS("", "u32", %3), RELATIONS(ua, ub));
S(u32, SCMPS("", "i32", %3), RELATIONS(ia, ib));
WHEN(GFX < 0x1200) S(u32, SCMPS("k", "u32", 0xffff), RELATIONS(ua, 0xffff));
WHEN(GFX < 0x1200) S(u32, SCMPS("k", "i32", 0xffff), RELATIONS(ia, -1));
