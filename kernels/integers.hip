// Modular powers by squaring, with 64-bit remainders.
__global__ void power_mod(const unsigned* bases, const unsigned* moduli, unsigned* powers, unsigned exponent, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned long long power = 1, square = bases[i];
    for (; exponent != 0; exponent /= 2, square = square * square % moduli[i]) {
        if (exponent % 2) power = power * square % moduli[i];
    }
    powers[i] = power;
}

// Neighbouring threads loop for very different times.
__global__ void collatz(short* steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    short count = 0;
    for (long long value = i + 1; value != 1; count++) value = value % 2 ? 3 * value + 1 : value / 2;
    steps[i] = count;
}

// For each wanted value, the first place in `sorted` that is not below it.
__global__ void lower_bound(const long long* sorted, const long long* wanted, int* places, int length, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int low = 0, high = length;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < wanted[i]) low = middle + 1;
        else high = middle;
    }
    places[i] = low;
}
