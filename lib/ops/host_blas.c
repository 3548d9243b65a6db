#include "ops/host_blas.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/process.h"
#include "base/status.h"
#include "device/loader.h"

/* OpenBLAS maps a buffer of 128 MiB for each of its threads, beside the thread's stack, and tries
 * for ever if it cannot. The library itself takes less than one more such share. */
#define ROOM_FOR_THREAD (INT64_C(160) << 20)

enum { FIRST_PRODUCT = 256 }; /* a side that every BLAS shares among its threads */

/* Not libblas, which is often the reference code, and then slower than the pairs that it saves. */
static const char *const fast_files[] = {
    "libopenblas.so.0",
    "libopenblas64.so.0",
    "libmkl_rt.so.3",
    "libmkl_rt.so.2",
    "libflexiblas.so.3",
    "libblis-mt.so.5",
    "libblis-mt.so.4",
    "libblis.so.5",
    "libblis.so.4",
    "libsci_gnu_mp.so",
    "libsci_cray_mp.so",
    "libnvpl_blas_lp64_gomp.so.0",
    "libnvpl_blas_lp64_gomp.so",
    "libarmpl_lp64_mp.so",
    "/System/Library/Frameworks/Accelerate.framework/Accelerate",
    NULL};

/* The file that the host's own dgemm_ comes from, if its name or its symbols show it to be fast. */
static const char *hosts_own_file(void)
{
    static const char *const makers[] = {"openblas", "mkl",     "blis", "flexiblas",
                                         "armpl",    "libsci_", "nvpl", "essl"};
    static const char *const marks[] = {"openblas_get_config", "MKL_Get_Version", "bli_init"};
    void *gemm = psai_can_load_libraries() ? dlsym(RTLD_DEFAULT, "dgemm_") : NULL;
    Dl_info origin;
    if (gemm == NULL || dladdr(gemm, &origin) == 0)
        return NULL;
    const char *slash = strrchr(origin.dli_fname, '/');
    void *library = dlopen(origin.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    bool is_fast = false;
    for (int k = 0; k < PSA_COUNT_OF(makers); k++)
        is_fast |= strstr(slash != NULL ? slash : origin.dli_fname, makers[k]) != NULL;
    for (int k = 0; k < PSA_COUNT_OF(marks) && library != NULL; k++)
        is_fast |= dlsym(library, marks[k]) != NULL;
    return is_fast && library != NULL ? origin.dli_fname : NULL;
}

static int load(const char *file, host_gemm_fn *gemm[2])
{
    static const char *const names[][2] = {{"dgemm_", "zgemm_"},
                                           {"dgemm_64_", "zgemm_64_"},
                                           {"scipy_dgemm_", "scipy_zgemm_"},
                                           {"scipy_dgemm_64_", "scipy_zgemm_64_"}};
    const bool is_named = file[0] != '\0';
    const char *const first[] = {is_named ? file : hosts_own_file(), NULL};
    struct library library = {0};
    host_gemm_fn *found[2];
    for (int k = 0; k < PSA_COUNT_OF(names); k++) {
        const struct symbol symbols[] = {
            {names[k][0], &found[0]}, {names[k][1], &found[1]}, {NULL, NULL}};
        if (first[0] != NULL)
            psai_load_library(&library, first, symbols);
        if (!is_named && k == 0)
            psai_load_library(&library, fast_files, symbols);
    }
    if (!library.is_loaded)
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "no BLAS could be loaded%s: %s",
                        is_named
                            ? ""
                            : " (the program has no fast one, the loader finds none of OpenBLAS, "
                              "MKL, FlexiBLAS, BLIS, LibSci, NVPL and Arm's, and the option blas "
                              "names no file)",
                        library.problem);
    memcpy(gemm, found, sizeof found);
    return PSA_OK;
}

static int check_room(void)
{
    const char *given = getenv("OPENBLAS_NUM_THREADS");
    given = given != NULL ? given : getenv("OMP_NUM_THREADS");
    const int64_t processors = sysconf(_SC_NPROCESSORS_ONLN),
                  wanted = given != NULL ? strtoll(given, NULL, 10) : 0,
                  bytes =
                      ROOM_FOR_THREAD * (1 + (wanted > 0 ? min64(wanted, processors) : processors));
    void *room = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE,
                        "a BLAS may need %" PRId64
                        " bytes of address space, and a limit such as ulimit -v leaves less",
                        bytes);
    munmap(room, (size_t)bytes);
    return PSA_OK;
}

/* A first product has the BLAS start its threads and take its buffers now, while there is room. */
int psai_host_blas_open(const char *file, host_gemm_fn *gemm[2])
{
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return PSA_FAIL(PSA_ERROR_UNAVAILABLE, "no BLAS is used on a big-endian machine");
    PSA_TRY(check_room());
    if (gemm[0] != NULL)
        return PSA_OK;
    const int64_t n = FIRST_PRODUCT;
    double *zeros = calloc((size_t)(2 * n * n), sizeof *zeros);
    const int status = zeros != NULL ? load(file, gemm) : PSA_OUT_OF_HOST_MEMORY("dense algebra");
    if (status == PSA_OK)
        gemm[0]("N", "N", &n, &n, &n, &(double){1}, zeros, &n, zeros, &n, &(double){0},
                zeros + n * n, &n, 1, 1);
    free(zeros);
    return status;
}
