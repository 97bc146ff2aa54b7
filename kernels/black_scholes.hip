// The prices of European calls, through the device's maths library.
template <class T>
__global__ void black_scholes(const T* spot, const T* years, T* call, T strike, T rate, T volatility, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    auto normal_below = [](T x) { return erfc(-x / sqrt(T(2))) / 2; };
    T spread = volatility * sqrt(years[i]);
    T upper = (log(spot[i] / strike) + rate * years[i]) / spread + spread / 2;
    call[i] = spot[i] * normal_below(upper) - strike * exp(-rate * years[i]) * normal_below(upper - spread);
}
