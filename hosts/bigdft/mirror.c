#include "mirror.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PIECE = 1 << 18 }; /* doubles that a thread copies at a time: a huge page */

static double *pointer_to(psa_address address)
{
    return (double *)(intptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static psa_address twin_of(const struct mirror *mirror, psa_address address)
{
    return mirror->device + (address - mirror->host.start);
}

static void add_range(struct range_set *set, struct range range)
{
    int64_t first = 0;
    while (first < set->count && range_end(set->ranges[first]) < range.start)
        first++;
    int64_t end = first;
    psa_address low = range.start, high = range_end(range);
    for (; end < set->count && set->ranges[end].start <= high; end++) {
        low = set->ranges[end].start < low ? set->ranges[end].start : low;
        high = range_end(set->ranges[end]) > high ? range_end(set->ranges[end]) : high;
    }
    if (end == first)
        set->ranges = psab_resize(set->ranges, set->count + 1, sizeof *set->ranges);
    memmove(set->ranges + first + 1, set->ranges + end, (size_t)(set->count - end) * sizeof range);
    set->ranges[first] = (struct range){low, (high - low) / 8};
    set->count += first + 1 - end;
}

struct mirror *psab_mirror_new(psa_address device, int64_t count)
{
    void *memory = mmap(NULL, (size_t)(8 * count), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
#ifdef MADV_HUGEPAGE
    madvise(memory, (size_t)(8 * count), MADV_HUGEPAGE); /* or page faults outlast the copies */
#endif
    struct mirror *mirror = psab_resize(NULL, 1, sizeof *mirror);
    *mirror = (struct mirror){{(intptr_t)memory, count}, device, MIRROR_BUFFER, .is_blank = true};
    return mirror;
}

void psab_mirror_free(struct mirror *mirror)
{
    munmap(pointer_to(mirror->host.start), (size_t)(8 * mirror->host.count));
    free(mirror->current.ranges);
    free(mirror->changed.ranges);
    free(mirror);
}

void psab_mirror_make_private(struct mirror *mirror)
{
    if (mirror->role != MIRROR_PRIVATE)
        mprotect(pointer_to(mirror->host.start), (size_t)(8 * mirror->host.count), PROT_NONE);
    mirror->role = MIRROR_PRIVATE;
}

static void send_up(const struct mirror *mirror, psa_address start, psa_address end)
{
    if (start < end)
        MUST(psa_memory_upload(psab_context(), twin_of(mirror, start), pointer_to(start),
                               end - start));
}

void psab_mirror_read(struct mirror *mirror, struct range range)
{
    if (mirror->role != MIRROR_BUFFER)
        return;
    psa_address next = range.start;
    for (int64_t r = 0; r < mirror->current.count; r++) {
        if (overlap(mirror->current.ranges[r], range)) {
            send_up(mirror, next, mirror->current.ranges[r].start);
            next = range_end(mirror->current.ranges[r]);
        }
    }
    send_up(mirror, next, range_end(range));
    add_range(&mirror->current, range);
}

void psab_mirror_write(struct mirror *mirror, struct range range)
{
    if (mirror->role != MIRROR_BUFFER) {
        psab_mirror_make_private(mirror);
        return;
    }
    add_range(&mirror->current, range);
    add_range(&mirror->changed, range);
}

/* Gradients are uploaded as zeros, which a blank mirror need not even touch. */
static void copy_in(double *to, const double *from, int64_t count, bool is_blank)
{
#ifdef _OPENMP
#pragma omp parallel for if (count > PIECE)
#endif
    for (int64_t start = 0; start < count; start += PIECE) {
        const size_t bytes = 8 * (size_t)(count - start < PIECE ? count - start : PIECE);
        const char *piece = (const char *)(from + start);
        if (!is_blank || piece[0] != 0 || memcmp(piece, piece + 1, bytes - 1) != 0)
            memcpy(to + start, piece, bytes);
    }
}

void psab_mirror_upload(struct mirror *mirror, struct range range, const double *values)
{
    if (mirror->role == MIRROR_PRIVATE)
        return;
    copy_in(pointer_to(range.start), values, range.count, mirror->is_blank);
    mirror->is_blank = false;
    if (range.count == mirror->host.count)
        mirror->role = MIRROR_INPUT;
    add_range(&mirror->current, range);
}

void psab_mirror_hand_over(struct mirror *mirror)
{
    for (int64_t r = 0; mirror->role == MIRROR_BUFFER && r < mirror->changed.count; r++) {
        const struct range range = mirror->changed.ranges[r];
        MUST(psa_memory_download(psab_context(), pointer_to(range.start),
                                 twin_of(mirror, range.start), 8 * range.count));
    }
    mirror->current.count = mirror->changed.count = 0;
    mirror->is_blank = false;
}
