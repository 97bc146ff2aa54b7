// bf16 is the top half of a float; narrowing rounds to nearest, ties to even.
struct Bfloat {
    unsigned short bits;
};

__global__ void gelu(const Bfloat* x, Bfloat* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float value = __uint_as_float(unsigned(x[i].bits) << 16);
    unsigned bits = __float_as_uint(value / 2 * (1 + tanhf(0.7978846f * (value + 0.044715f * value * value * value))));
    y[i].bits = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
