#include "arrays.h"

#include <stddef.h>

#include "solvers.h"

static struct array {
    struct range range;
    bool is_only_uploaded; /* and not used since */
    int64_t solves_before;
} * arrays;
static int64_t array_count, staged_solves;

static struct array *array_at(psa_address address)
{
    for (int64_t a = 0; a < array_count; a++)
        if (overlap(arrays[a].range, (struct range){address, 1}))
            return &arrays[a];
    return NULL;
}

static int allocate(int64_t count, psa_address *address)
{
    if (psab_process()->mpi != MPI_NEEDS_PINNED)
        return psa_memory_allocate(psab_context(), 8 * count, "bigdft", address);
    void *pinned = NULL;
    const int status = psa_memory_allocate_pinned(psab_context(), 8 * count, "bigdft", &pinned);
    *address = (psa_address)(intptr_t)pinned;
    return status;
}

int psab_allocate(int64_t count, psa_address *address)
{
    int status = allocate(count, address);
    if (status == PSA_ERROR_MEMORY) {
        psab_release_work_space(true);
        status = allocate(count, address);
    }
    if (*address != 0) {
        arrays = psab_resize(arrays, array_count + 1, sizeof *arrays);
        arrays[array_count++] = (struct array){.range = {*address, count}};
    }
    return status;
}

void psab_free(psa_address address)
{
    struct array *array = array_at(address);
    if (array != NULL) {
        psab_write(array->range.start, array->range.count);
        *array = arrays[--array_count];
    }
    if (psab_process()->mpi == MPI_NEEDS_PINNED)
        MUST(psa_memory_free_pinned(
            psab_context(), (void *)(intptr_t)address)); // NOLINT(performance-no-int-to-ptr)
    else
        MUST(psa_memory_free(psab_context(), address));
    psab_release_work_space(false);
}

bool psab_has_arrays(void)
{
    return array_count > 0;
}

static void mark_used(psa_address start)
{
    struct array *array = array_at(start);
    if (array != NULL)
        array->is_only_uploaded = false;
}

psa_address psab_read(psa_address start, int64_t count)
{
    mark_used(start);
    psab_before_read((struct range){start, count});
    return start;
}

psa_address psab_write(psa_address start, int64_t count)
{
    mark_used(start);
    psab_before_write((struct range){start, count});
    return start;
}

psa_address psab_update(psa_address start, int64_t count)
{
    return psab_write(psab_read(start, count), count);
}

void psab_upload(psa_address to, const double *from, int64_t count)
{
    MUST(psa_memory_upload(psab_context(), psab_write(to, count), from, 8 * count));
    struct array *array = array_at(to);
    if (array != NULL && array->range.count == count && count > 8) {
        array->is_only_uploaded = true;
        array->solves_before = staged_solves;
    }
}

void psab_download(double *to, psa_address from, int64_t count)
{
    const struct array *array = array_at(from);
    if (array != NULL && array->is_only_uploaded && staged_solves > array->solves_before)
        psab_warn(
            "BigDFT is fetching an array that nothing on the device has touched. If this run has "
            "exact exchange and \"use_gpu_direct: No\", ITS ENERGIES ARE WRONG: remove that key, "
            "and set PSA_BIGDFT_MPI=staged for the staged route");
    MUST(psa_memory_download(psab_context(), to, psab_read(from, count), 8 * count));
}

void psab_count_staged_solve(void)
{
    staged_solves++;
}
