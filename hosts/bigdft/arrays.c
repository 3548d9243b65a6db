#include "arrays.h"

#include <stddef.h>

#include "mirror.h"
#include "solvers.h"

static struct array {
    struct range range; /* as the host knows it */
    psa_address device;
    struct mirror *mirror; /* or NULL */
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

int psab_allocate(int64_t count, psa_address *address)
{
    int status = psa_memory_allocate(psab_context(), 8 * count, "bigdft", address);
    if (status == PSA_ERROR_MEMORY) {
        psab_release_work_space(true);
        status = psa_memory_allocate(psab_context(), 8 * count, "bigdft", address);
    }
    if (*address == 0)
        return status;
    struct array made = {.range = {*address, count}, .device = *address};
    if (psab_process()->mpi == MPI_NEEDS_MIRRORS) {
        made.mirror = psab_mirror_new(made.device, count);
        *address = made.range.start = made.mirror != NULL ? made.mirror->host.start : 0;
    }
    if (*address == 0) {
        MUST(psa_memory_free(psab_context(), made.device));
        return psa_error_report(PSA_ERROR_MEMORY,
                                "out of host memory for an array that MPI can reach");
    }
    arrays = psab_resize(arrays, array_count + 1, sizeof *arrays);
    arrays[array_count++] = made;
    return PSA_OK;
}

void psab_free(psa_address address)
{
    struct array *array = array_at(address);
    const psa_address device = psab_locate(address);
    if (array != NULL) {
        psab_before_write((struct range){array->device, array->range.count});
        if (array->mirror != NULL)
            psab_mirror_free(array->mirror);
        *array = arrays[--array_count];
    }
    MUST(psa_memory_free(psab_context(), device));
    psab_release_work_space(false);
}

bool psab_has_arrays(void)
{
    return array_count > 0;
}

static psa_address device_address(const struct array *array, psa_address start)
{
    return array != NULL ? array->device + (start - array->range.start) : start;
}

psa_address psab_locate(psa_address start)
{
    return device_address(array_at(start), start);
}

/* NULL unless the whole range is in a mirror: the library refuses one that runs past its array. */
static struct mirror *mirror_of(const struct array *array, struct range range)
{
    return array != NULL && range.count > 0 && range_end(range) <= range_end(array->range)
               ? array->mirror
               : NULL;
}

static psa_address use(struct range range, void (*on_mirror)(struct mirror *, struct range),
                       void (*on_device)(struct range))
{
    struct array *array = array_at(range.start);
    if (array != NULL)
        array->is_only_uploaded = false;
    if (mirror_of(array, range) != NULL)
        on_mirror(array->mirror, range);
    range.start = device_address(array, range.start);
    on_device(range);
    return range.start;
}

psa_address psab_read(psa_address start, int64_t count)
{
    return use((struct range){start, count}, psab_mirror_read, psab_before_read);
}

psa_address psab_write(psa_address start, int64_t count)
{
    return use((struct range){start, count}, psab_mirror_write, psab_before_write);
}

psa_address psab_update(psa_address start, int64_t count)
{
    psab_read(start, count);
    return psab_write(start, count);
}

psa_address psab_work_array(psa_address start)
{
    const struct array *array = array_at(start);
    if (array != NULL && array->mirror != NULL)
        psab_mirror_make_private(array->mirror);
    return start;
}

void psab_hand_over_arrays(void)
{
    for (int64_t a = 0; a < array_count; a++)
        if (arrays[a].mirror != NULL)
            psab_mirror_hand_over(arrays[a].mirror);
}

void psab_upload(psa_address to, const double *from, int64_t count)
{
    struct array *array = array_at(to);
    const psa_address device = device_address(array, to);
    psab_before_write((struct range){device, count});
    MUST(psa_memory_upload(psab_context(), device, from, 8 * count));
    if (mirror_of(array, (struct range){to, count}) != NULL)
        psab_mirror_upload(array->mirror, (struct range){to, count}, from);
    if (array != NULL) {
        array->is_only_uploaded = array->range.count == count && count > 8;
        array->solves_before = staged_solves;
    }
}

void psab_download(double *to, psa_address from, int64_t count)
{
    const struct array *array = array_at(from);
    if (array != NULL && array->is_only_uploaded && staged_solves > array->solves_before)
        psab_stop("BigDFT is about to overwrite its gradients with a copy that nothing on the "
                  "device has touched: remove \"use_gpu_direct: No\" from the input");
    MUST(psa_memory_download(psab_context(), to, psab_read(from, count), 8 * count));
}

void psab_count_staged_solve(void)
{
    staged_solves++;
}
