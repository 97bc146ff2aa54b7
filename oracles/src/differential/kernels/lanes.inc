// Operations across lanes. The host reads the other lanes' inputs itself.
#define BALLOT(...) ({ u64 mask = 0; for (u32 n = 0; n < WAVE; n++) mask |= u64(bool(__VA_ARGS__)) << n; mask; })
#define DPP(control, rows, banks, bound, valid, source) CHECK(EITHER(u32(__builtin_amdgcn_update_dpp(ub, ua, control, rows, banks, bound)), \
    !(rows >> lane / 16 & banks >> lane / 4 % 4 & 1) ? ub : (valid) ? u32(A(source)) : bound ? 0 : ub))
#define SWIZZLE(pattern, source) CHECK(EITHER(u32(__builtin_amdgcn_ds_swizzle(ua, pattern)), u32(A(source))))
WHEN(!uniform) {
const u32 row = lane & ~15, column = lane & 15;
// A wave64 of gfx10 and gfx11 permutes each half apart.
const u32 reach = GFX >= 0x1000 && GFX < 0x1200 ? 31 : WAVE - 1;
CHECK(EITHER(__builtin_amdgcn_ballot_w64(ua & 1), BALLOT(A(n) & 1)));
CHECK(EITHER(__builtin_amdgcn_mbcnt_hi(b >> 32, __builtin_amdgcn_mbcnt_lo(ub, uc)), __builtin_popcountll(b & (1ull << lane) - 1) + uc));
CHECK(EITHER(u32(__builtin_amdgcn_readlane(ua, group % WAVE)), u32(A(group % WAVE))));
CHECK(EITHER(({ u32 r = ua; asm("v_writelane_b32 %0, %1, 5" : "+v"(r) : "s"(group)); r; }), lane == 5 ? group : ua));
if (ub & 4) CHECK(EITHER(u32(__builtin_amdgcn_readfirstlane(ua)), u32(A(__builtin_ctzll(BALLOT(B(n) & 4))))));
CHECK(EITHER(u32(__builtin_amdgcn_ds_bpermute(ub << 2, ua)), u32(A(lane & ~reach | ub & reach))));
if (uc & 2) CHECK(EITHER(u32(__builtin_amdgcn_ds_bpermute((lane ^ 3) << 2, ua)), C(lane ^ 3) & 2 ? u32(A(lane ^ 3)) : 0));
CHECK(EITHER(u32(__builtin_amdgcn_ds_permute((lane + 5) << 2, ua)), u32(A(lane & ~reach | lane - 5 & reach))));
SWIZZLE(0x401f, lane ^ 16);
SWIZZLE(0x0078, lane & ~7 | 3);
SWIZZLE(0x801b, lane ^ 3);
SWIZZLE(0xc060, lane & 32 | lane + 3 & 31);
DPP(0xb1, 15, 15, false, true, lane ^ 1);
DPP(0x103, 15, 15, false, column < 13, lane + 3);
DPP(0x112, 15, 14, true, column >= 2, lane - 2);
DPP(0x125, 5, 15, false, true, row | lane - 5 & 15);
DPP(0x140, 15, 15, false, true, row | 15 - column);
DPP(0x141, 15, 15, false, true, lane & ~7 | 7 - lane % 8);
CHECK(EITHER(as<float>(__builtin_amdgcn_update_dpp(0, ua, 0x111, 15, 15, true)) + fb, (column ? as<float>(A(lane - 1)) : 0.f) + fb));
if (uc & 1) CHECK(EITHER(u32(__builtin_amdgcn_update_dpp(ub, ua, 0x4e, 15, 15, false)), C(lane ^ 2) & 1 ? u32(A(lane ^ 2)) : ub));
WHEN(!RDNA) {
DPP(0x130, 15, 15, false, lane < 63, lane + 1);
DPP(0x134, 15, 15, false, true, lane + 1 & 63);
DPP(0x138, 15, 15, true, lane > 0, lane - 1);
DPP(0x13c, 15, 15, false, true, lane - 1 & 63);
DPP(0x142, 10, 15, false, true, row - 1);
DPP(0x143, 12, 15, false, true, 31);
}
WHEN(GFX >= 0x90a) DPP(0x156, 15, 15, false, true, row | 6);
WHEN(RDNA) {
DPP(0x169, 15, 15, false, true, lane ^ 9);
CHECK(EITHER(u32(__builtin_amdgcn_mov_dpp8(ua, 001234567)), u32(A(lane ^ 7))));
CHECK(EITHER(u32(__builtin_amdgcn_permlane16(ub, ua, 0x87654321, 0x0fedcba9, false, false)), u32(A(row | lane + 1 & 15))));
CHECK(EITHER(u32(__builtin_amdgcn_permlanex16(ub, ua, 0x76543210, 0xfedcba98, false, false)), u32(A(lane ^ 16))));
}
WHEN(GFX >= 0x1100 && WAVE == 64) CHECK(EITHER(u32(__builtin_amdgcn_permlane64(ua)), u32(A(lane ^ 32))));
WHEN(GFX >= 0x1200) CHECK(EITHER(u32(__builtin_amdgcn_permlane16_var(uc, ua, ub, false, false)), u32(A(row | ub & 15))));
WHEN(GFX == 0x950) {
CHECK(EITHER(as<u64>(__builtin_amdgcn_permlane16_swap(ua, ub, false, false)), lane & 16 ? pair<u32>(B(lane ^ 16), ub) : pair<u32>(ua, A(lane ^ 16))));
CHECK(EITHER(as<u64>(__builtin_amdgcn_permlane32_swap(ua, ub, false, false)), lane & 32 ? pair<u32>(B(lane ^ 32), ub) : pair<u32>(ua, A(lane ^ 32))));
}
}
