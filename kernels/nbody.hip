// Each body is a position and a mass. Blocks stage the bodies through shared memory.
__global__ void nbody(const float4* bodies, float3* pull, int n, float softening) {
    __shared__ float4 staged[128];
    int i = blockIdx.x * 128 + threadIdx.x;
    float4 body = bodies[min(i, n - 1)];
    float3 sum = make_float3(0, 0, 0);
    for (int start = 0; start < n; start += 128) {
        if (start + threadIdx.x < n) staged[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < min(128, n - start); k++) {
            float x = staged[k].x - body.x, y = staged[k].y - body.y, z = staged[k].z - body.z;
            float inverse = rsqrtf(x * x + y * y + z * z + softening);
            float strength = staged[k].w * inverse * inverse * inverse;
            sum = make_float3(sum.x + x * strength, sum.y + y * strength, sum.z + z * strength);
        }
        __syncthreads();
    }
    if (i < n) pull[i] = sum;
}
