// Causal attention with an online softmax: each thread keeps one query and its output in registers.
// A launch bound of 1024 leaves too few registers for a wide head.
template <int Head, int Bound>
__global__ void __launch_bounds__(Bound)
    attention(const float* queries, const float* keys, const float* values, float* out, int tokens) {
    int token = blockIdx.x * blockDim.x + threadIdx.x;
    if (token >= tokens) return;
    float query[Head], mixed[Head] = {}, top = -1e30f, total = 0;
#pragma unroll
    for (int d = 0; d < Head; d++) query[d] = queries[token * Head + d] / sqrtf(Head);
    for (int other = 0; other <= token; other++) {
        float score = 0;
#pragma unroll
        for (int d = 0; d < Head; d++) score += query[d] * keys[other * Head + d];
        float new_top = fmaxf(top, score), fade = __expf(top - new_top), weight = __expf(score - new_top);
#pragma unroll
        for (int d = 0; d < Head; d++) mixed[d] = mixed[d] * fade + weight * values[other * Head + d];
        total = total * fade + weight;
        top = new_top;
    }
    float scale = 1 / total;
#pragma unroll
    for (int d = 0; d < Head; d++) out[token * Head + d] = mixed[d] * scale;
}
