/* The baseline's kernels, for CUDA and HIP. Expects NX, NY, NZ and the padded LX, LY, LZ, and
 * blocks of 256 threads. */

#define EACH(p, count) \
    for (unsigned p = blockIdx.x * 256 + threadIdx.x; p < (count); p += gridDim.x * 256)

static __device__ unsigned long long padded(unsigned p)
{
    return p % NX + LX * (p / NX % NY + (unsigned long long)LY * (p / NX / NY));
}

extern "C" __global__ void density(const double *a, const double *b, double *rho)
{
    EACH (p, NX * NY * NZ)
        rho[padded(p)] = a[p] * b[p];
}

extern "C" __global__ void multiply(double2 *spectrum, const double *green)
{
    EACH (k, (LX / 2 + 1) * LY * LZ) {
        double2 value = spectrum[k];
        value.x *= green[k];
        value.y *= green[k];
        spectrum[k] = value;
    }
}

extern "C" __global__ void apply(const double *a, const double *b, const double *potential,
                                 double *ga, double *gb, double *energy)
{
    __shared__ double sums[256];
    double sum = 0;
    EACH (p, NX * NY * NZ) {
        const double v = potential[padded(p)], ap = a[p], bp = b[p], old_a = ga[p], old_b = gb[p];
        sum += ap * bp * v;
        ga[p] = old_a + v * bp;
        if (ga != gb)
            gb[p] = old_b + v * ap;
    }
    for (unsigned half = 128; half > 0; half /= 2) {
        sums[threadIdx.x] = sum;
        __syncthreads();
        sum += threadIdx.x < half ? sums[threadIdx.x + half] : 0;
        __syncthreads();
    }
    if (threadIdx.x == 0)
        energy[blockIdx.x] += ga != gb ? 2 * sum : sum;
}
