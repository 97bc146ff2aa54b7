// A 3x3 median filter. The window is sorted by insertion, so it is indexed at run time and lives in scratch.
__global__ void median(const unsigned char* image, unsigned char* filtered, int height, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width - 2 || y >= height - 2) return;
    unsigned char window[9];
#pragma unroll 1
    for (int count = 0; count < 9; count++) {
        unsigned char pixel = image[(y + count / 3) * width + x + count % 3];
        int place = count;
        for (; place > 0 && window[place - 1] > pixel; place--) window[place] = window[place - 1];
        window[place] = pixel;
    }
    filtered[y * (width - 2) + x] = window[4];
}
