// Code that is built to flush f32 denormals. A division switches them on and off again around its steps.
#define FLUSH(x) EITHER(x, [](float exact) { return fabsf(exact) < 0x1p-126f ? exact * 0 : exact; }(x))
CHECK(FLUSH(FLUSH(fa) + FLUSH(fb)));
CHECK(FLUSH(FLUSH(fb) * 0x1p-10f));
CHECK(FLUSH(fa) < FLUSH(fc));
CHECK(float(ia | 1) / float(ib | 1));
CHECK(FLUSH(FLUSH(fa) * (float(ib | 1) / float(ic | 1))));
WHEN(GFX == 0x906) CHECK(EITHER(({ float r; asm("v_madak_f32 %0, %1, %2, 0x40400000" : "=v"(r) : "v"(fa), "v"(fb)); r; }), FLUSH(FLUSH(fa) * FLUSH(fb)) + 3));
