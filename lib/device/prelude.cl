/* What CUDA, HIP and OpenCL spell differently. Every program starts with this file.
 *
 * Expects: one of PSA_CUDA, PSA_HIP, PSA_OPENCL; PSA_BUFFERS if arrays come as a buffer and an
 * offset; SINGLE if transforms are in single precision; THREADS in a block; MIN_BLOCKS that a
 * multiprocessor should hold.
 *
 * A kernel takes its arrays, then one struct. It must BIND each array before using it. No kernel
 * relies on threads running in step, so the size of a sub-group does not matter. */

#ifdef PSA_OPENCL
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef long i64;
#define GLOBAL __global
#define LOCAL __local
#define DEVICE_FN static inline __attribute__((always_inline))
#ifdef SUBGROUP
#define SUBGROUP_SIZE __attribute__((intel_reqd_sub_group_size(SUBGROUP)))
#else
#define SUBGROUP_SIZE
#endif
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) SUBGROUP_SIZE void
#define SHARED(type, name, count) __local type name[count]
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define THREAD ((unsigned)get_local_id(0))
#define BLOCK_X ((unsigned)get_group_id(0))
#define BLOCK_Y ((unsigned)get_group_id(1))
#define BLOCKS_X ((unsigned)get_num_groups(0))
#else
typedef long long i64;
#define GLOBAL
#define LOCAL
#define DEVICE_FN static __device__ inline __attribute__((always_inline))
#define BARRIER() __syncthreads()
#define THREAD ((unsigned)threadIdx.x)
#define BLOCK_X ((unsigned)blockIdx.x)
#define BLOCK_Y ((unsigned)blockIdx.y)
#define BLOCKS_X ((unsigned)gridDim.x)
#endif

#ifdef PSA_HIP
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)
#define SHARED(type, name, count) __shared__ type name[count]
#endif

/* LOAD_SHARED is for data that many threads read and none writes; _SLAB for data that should stay
 * in L2 until the next pass; _ONCE for data that should not. ADD_TO is never raced for: the atomic
 * is only a way to add without waiting for a load. */
#ifdef PSA_CUDA
#undef DEVICE_FN
#define DEVICE_FN static __device__ __forceinline__
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
#define SHARED(type, name, count) extern __shared__ type name[]
#define LOAD_SHARED(at) __ldg(at)
#define LOAD_SLAB(at) __ldcg(at)
#define LOAD_ONCE(at) __ldcs(at)
#define STORE_SLAB(at, value) __stcg(at, value)
#define STORE_ONCE(at, value) __stcs(at, value)
#define ADD_TO(at, value) atomicAdd(at, value)
#define PREFETCH(at) asm volatile("prefetch.global.L2 [%0];" ::"l"(at))
#else
#define LOAD_SHARED(at) (*(at))
#define LOAD_SLAB(at) (*(at))
#define LOAD_ONCE(at) (*(at))
#define STORE_SLAB(at, value) (*(at) = (value))
#define STORE_ONCE(at, value) (*(at) = (value))
#define ADD_TO(at, value) (*(at) += (value))
#define PREFETCH(at) (void)0
#endif

/* One block tells others that its stores are done by adding 1 to a count, which they await: a
 * release and an acquire across the device. OpenCL's fences hold within a block only, so there
 * these are used just where the driver says that the device `orders_blocks`. */
#if defined PSA_CUDA
#define TAKE_TICKET(count) atomicAdd(count, 1)
#define RAISE(count) asm volatile("red.release.gpu.global.add.s32 [%0], 1;" ::"l"(count) : "memory")
#define AWAIT(count, value) \
    for (int seen = -1; seen < (value);) \
    asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(seen) : "l"(count) : "memory")
#elif defined PSA_HIP
#define TAKE_TICKET(count) atomicAdd(count, 1)
#define RAISE(count) (__threadfence(), atomicAdd(count, 1))
#define AWAIT(count, value) \
    for (int seen = -1; seen < (value); __threadfence()) \
    seen = atomicAdd(count, 0)
#else
#define TAKE_TICKET(count) atomic_inc(count)
#define RAISE(count) (mem_fence(CLK_GLOBAL_MEM_FENCE), atomic_inc(count))
#define AWAIT(count, value) \
    for (int seen = -1; seen < (value); mem_fence(CLK_GLOBAL_MEM_FENCE)) \
    seen = atomic_add(count, 0)
#endif

#ifdef PSA_OPENCL
#define RAISE_TO(at, value) atomic_max(at, value)
#else
#define RAISE_TO(at, value) atomicMax(at, value)
#endif

#ifdef PSA_BUFFERS
#define ARRAY(type, name) GLOBAL type *name, i64 name##_offset
#define BIND(name) name += name##_offset / (i64)sizeof *name
#elif defined PSA_CUDA && __CUDA_ARCH__ >= 900
/* The driver lets a kernel start while the last one ends, and this is where it waits for that. */
#define ARRAY(type, name) type *name
#define BIND(name) await_last_kernel()
DEVICE_FN void await_last_kernel()
{
    asm volatile("griddepcontrol.wait;" ::: "memory");
}
#else
#define ARRAY(type, name) GLOBAL type *name
#define BIND(name) (void)0
#endif

#define UNROLL _Pragma("unroll")
#define UNROLL_FULLY UNROLL /* in code that the host shares */

/* The whole launch steps through `count` elements. */
#define EACH_ELEMENT(i, count) \
    for (i64 i = (i64)BLOCK_X * THREADS + THREAD; i < (count); i += (i64)BLOCKS_X * THREADS)

/* The values of the transforms. What the host sees, and every sum, is a double or `wide`. */
#ifdef SINGLE
typedef float real;
typedef float2 cplx;
#else
#define SINGLE 0
typedef double real;
typedef double2 cplx;
#endif
typedef real scalar;
typedef double2 wide;

DEVICE_FN cplx make_cplx(real re, real im)
{
    cplx z;
    z.x = re;
    z.y = im;
    return z;
}

DEVICE_FN wide make_wide(double re, double im)
{
    wide z;
    z.x = re;
    z.y = im;
    return z;
}

/* Into a transform and out of it, by factors that only single precision has. */
#define NARROWED(z, magnitude) \
    make_cplx((z).x *(SINGLE ? one_over(magnitude) : 1), (z).y *(SINGLE ? one_over(magnitude) : 1))
#define GREEN_FACTOR(at, args) (LOAD_SHARED(at) * (SINGLE ? one_over((args)->green_magnitude) : 1))
#define WIDENED(z, magnitude) \
    make_wide((z).x *(SINGLE ? (magnitude) : 1), (z).y *(SINGLE ? (magnitude) : 1))

DEVICE_FN cplx times(cplx a, cplx b)
{
    return make_cplx(a.x * b.x - a.y * b.y, a.y * b.x + a.x * b.y);
}

DEVICE_FN cplx times_conjugate(cplx a, cplx b)
{
    return make_cplx(a.x * b.x + a.y * b.y, a.y * b.x - a.x * b.y);
}

/* A line that holds the real rows a + i b has Z(k) and Z(-k); these give A(k) and B(k). */
DEVICE_FN cplx first_of_packed(cplx at_k, cplx at_minus_k)
{
    return make_cplx(0.5F * (at_k.x + at_minus_k.x), 0.5F * (at_k.y - at_minus_k.y));
}

DEVICE_FN cplx second_of_packed(cplx at_k, cplx at_minus_k)
{
    return make_cplx(0.5F * (at_k.y + at_minus_k.y), 0.5F * (at_minus_k.x - at_k.x));
}

/* The way back: Z(k) from A and B at k or, if `mirror`, at -k. */
DEVICE_FN cplx pack(cplx a, cplx b, int mirror)
{
    return mirror ? make_cplx(a.x + b.y, b.x - a.y) : make_cplx(a.x - b.y, b.x + a.y);
}

/* The first `shares` threads each get a share of the block's sum, in a fixed order. */
DEVICE_FN double share_of_sum(double value, LOCAL double *scratch, unsigned shares)
{
    scratch[THREAD] = value;
    BARRIER();
    double sum = 0;
    if (THREAD < shares)
        for (unsigned i = THREAD; i < THREADS; i += shares)
            sum += scratch[i];
    return sum;
}

/* Thread 0 gets the block's sum. The scratch holds THREADS + shares doubles. */
DEVICE_FN double block_sum(double value, LOCAL double *scratch, unsigned shares)
{
    const double share = share_of_sum(value, scratch, shares);
    if (THREAD < shares)
        scratch[THREADS + THREAD] = share;
    BARRIER();
    double sum = 0;
    if (THREAD == 0)
        for (unsigned i = 0; i < shares; i++)
            sum += scratch[THREADS + i];
    return sum;
}

/* The same at the end of a kernel, in local memory that held lines, which has room for it. */
DEVICE_FN double closing_sum(double value, LOCAL cplx *shared)
{
    BARRIER();
    return block_sum(value, (LOCAL double *)shared, THREADS < 16 ? THREADS : 16);
}

/* Of a real grid's spectrum, a kept kx stands for -kx too. */
DEVICE_FN double half_spectrum_weight(int kx, i64 length)
{
    return kx == 0 || 2 * kx == length ? 1 : 2;
}
