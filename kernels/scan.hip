#include "portable.h"

// An exclusive scan of each row of 512, by Blelloch's sweeps up and down a tree.
__global__ void scan_tree(const int* x, int* before) {
    __shared__ int tree[512];
    int t = threadIdx.x, first = blockIdx.x * 512;
    tree[t] = x[first + t];
    tree[t + 256] = x[first + t + 256];
    for (int span = 1; span < 512; span *= 2) {
        __syncthreads();
        int right = (t + 1) * 2 * span - 1;
        if (right < 512) tree[right] = right == 511 && span == 256 ? 0 : tree[right] + tree[right - span];
    }
    for (int span = 256; span > 0; span /= 2) {
        __syncthreads();
        int right = (t + 1) * 2 * span - 1;
        if (right < 512) {
            int left = tree[right - span];
            tree[right - span] = tree[right];
            tree[right] += left;
        }
    }
    __syncthreads();
    before[first + t] = tree[t];
    before[first + t + 256] = tree[t + 256];
}

// An inclusive scan of each row, within teams of lanes by shuffles and then across them.
__global__ void scan_shuffle(const float* x, float* so_far) {
    __shared__ float of_team[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % team_size, team = threadIdx.x / team_size;
    float sum = x[i];
    for (int distance = 1; distance < team_size; distance *= 2) {
        float lower = shuffle_up(sum, distance);
        if (lane >= distance) sum += lower;
    }
    if (lane == team_size - 1) of_team[team] = sum;
    __syncthreads();
    for (int earlier = 0; earlier < team; earlier++) sum += of_team[earlier];
    so_far[i] = sum;
}
