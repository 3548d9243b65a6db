/* One of the three archive members of placeholders that BigDFT builds without CUDA. */
#include <stdio.h>
#include <stdlib.h>

#define PLACEHOLDER(name) \
    void name(void) \
    { \
        puts("a placeholder was called: " #name); \
        exit(EXIT_FAILURE); \
    }

// clang-format off
#if MEMBER == 1
PLACEHOLDER(cudacreatestream_) PLACEHOLDER(cudadestroystream_) PLACEHOLDER(pad_data_)
PLACEHOLDER(unpad_data_) PLACEHOLDER(gpu_pre_computation_) PLACEHOLDER(first_reduction_kernel_)
#elif MEMBER == 2
PLACEHOLDER(cudamalloc_) PLACEHOLDER(cudafree_) PLACEHOLDER(reset_gpu_data_)
PLACEHOLDER(get_gpu_data_) PLACEHOLDER(synchronize_)
#else
PLACEHOLDER(poisson_cublas_daxpy_) PLACEHOLDER(cublas_sscal_) PLACEHOLDER(cublas_dgemm_)
PLACEHOLDER(cublas_dsyrk_)
#endif
    // clang-format on
