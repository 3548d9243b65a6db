/* A Green's function on a coarser grid of the same padded box: its own values at the wave vectors
 * that are left. So any interaction has one, the host's own too. */
#include <stdlib.h>

#include "green/green.h"
#include "green/recipe.h"

/* The edge of the zone is 0, since it is as much +G as -G. */
static void pick(const psa_green *fine, const double *from, const struct green_layout *layout,
                 double factor, double *to)
{
    const int64_t *stored = layout->stored, *length = fine->plan->padded;
    for (int64_t i = 0; i < product3(stored); i++) {
        int64_t k[3];
        bool is_inside = true;
        for (int a = 0; a < 3; a++) {
            k[a] = i / layout->stride[a] % stored[a];
            is_inside &= 2 * k[a] != layout->length[a];
            k[a] += 2 * k[a] > layout->length[a] ? length[a] - layout->length[a] : 0;
        }
        to[i] = is_inside
                    ? factor * from[green_index(green_line_at(&fine->stored.layout, k[0], k[1]),
                                                (int)k[2], (int)length[2])]
                    : 0;
    }
}

int psai_green_coarsen(const psa_green *green, psa_green **coarse)
{
    psa_plan *plan = green->plan->coarse;
    const struct green_layout *fine = &green->stored.layout;
    const double factor = (double)product3(green->plan->padded) / (double)product3(plan->padded);
    PSA_TRY(psai_green_new(plan, coarse));
    struct stored_green *stored = &(*coarse)->stored;
    (*coarse)->volume_element = factor * green->volume_element;
    (*coarse)->is_shifted = green->is_shifted;
    stored->magnitude = green->stored.magnitude;
    stored->layout = psai_green_layout(
        plan, (const bool[]){fine->even[0], fine->even[1], fine->even[2]}, fine->mirrored);
    const int64_t bytes = product3(stored->layout.stored) * REAL_BYTES;
    PSA_TRY(psai_ensure_room(plan->context, &stored->values, bytes, "psa:green"));
    double *from = NULL, *to = malloc((size_t)bytes);
    int status = to != NULL ? psai_green_fetch(green, &from)
                            : PSA_OUT_OF_HOST_MEMORY("a copy of the Green's function");
    if (status == PSA_OK) {
        pick(green, from, &stored->layout, factor, to);
        status = psai_upload(plan->context, stored->values.address, to, bytes);
    }
    free(from);
    free(to);
    return status;
}
