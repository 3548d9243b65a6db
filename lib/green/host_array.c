/* Green's functions to and from the host's layout: H x Ly x Lz, with H = Lx/2 + 1. */
#include <stdlib.h>

#include "green/green.h"
#include "green/recipe.h"

struct host_array {
    const double *values;
    const int64_t *length;
};

static int64_t opposite(int64_t k, int64_t length)
{
    return k > 0 ? length - k : 0;
}

/* Two real rows share one complex transform, and would leak into each other unless M(-k) = M(k). */
static double symmetrised(const struct host_array *array, int64_t x, int64_t y, int64_t z)
{
    const int64_t *length = array->length, half = length[0] / 2 + 1;
    const double value = array->values[x + half * (y + length[1] * z)];
    if (x != opposite(x, length[0]))
        return value;
    const int64_t row = opposite(y, length[1]) + length[1] * opposite(z, length[2]);
    return 0.5 * (value + array->values[x + half * row]);
}

#define EVEN_TO_ROUNDING \
    1e-13 /* of a value and that at the zone's corner: a host may have them from a transform */

static bool is_even_along(const struct host_array *array, int axis)
{
    const int64_t *length = array->length;
    const double corner = fabs(symmetrised(array, length[0] / 2, length[1] / 2, length[2] / 2));
    for (int64_t z = 0; z < length[2]; z++) {
        for (int64_t y = 0; y < length[1]; y++) {
            const int64_t other_y = axis == 1 ? opposite(y, length[1]) : y;
            const int64_t other_z = axis == 2 ? opposite(z, length[2]) : z;
            for (int64_t x = 0; x <= length[0] / 2; x++)
                if (fabs(symmetrised(array, x, y, z) - symmetrised(array, x, other_y, other_z)) >
                    EVEN_TO_ROUNDING * (fabs(symmetrised(array, x, y, z)) + corner))
                    return false;
        }
    }
    return true;
}

static int store(psa_green *green, const struct host_array *array)
{
    const psa_plan *plan = green->plan;
    bool even[3] = {false, is_even_along(array, 1), is_even_along(array, 2)};
    even[0] = even[1] && even[2];
    green->stored.layout = psai_green_layout(plan, even, true);

    const int64_t *stored = green->stored.layout.stored, bytes = product3(stored) * REAL_BYTES;
    PSA_TRY(psai_allocate(plan->context, bytes, "psa:green", &green->stored.values.address));
    green->stored.values.bytes = bytes;
    const int64_t *stride = green->stored.layout.stride;
    double *packed = malloc((size_t)bytes);
    if (packed == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a copy of the Green's function");
    for (int64_t z = 0; z < stored[2]; z++)
        for (int64_t y = 0; y < stored[1]; y++)
            for (int64_t x = 0; x < stored[0]; x++)
                packed[x * stride[0] + y * stride[1] + z * stride[2]] =
                    symmetrised(array, x, y, z) / (double)product3(plan->padded);
    const int status = psai_upload(plan->context, green->stored.values.address, packed, bytes);
    free(packed);
    return status;
}

static int check_array(const psa_plan *plan, const double *values, int64_t count)
{
    PSA_TRY(psai_check_whole(plan));
    PSA_REQUIRE_POINTER(values);
    const int64_t *length = plan->padded, expected = (length[0] / 2 + 1) * length[1] * length[2];
    PSA_REQUIRE(count == expected,
                "count is %" PRId64 ", but the padded grid %" PRId64 " x %" PRId64 " x %" PRId64
                " has %" PRId64 " values",
                count, length[0], length[1], length[2], expected);
    return PSA_OK;
}

void psai_survey_array(psa_green *green, const double *values, int64_t count)
{
    double sum = 0, largest = 0;
    for (int64_t k = 0; k < count; k++) { /* uneven weights, so that the order counts too */
        sum += values[k] / (double)count * (double)(64 + k % 61) / 128;
        largest = fmax(largest, fabs(values[k]));
    }
    green->array_sum = sum;
    green->build = ++green->plan->green_builds;
    green->stored.magnitude = magnitude_of((largest > 0 ? largest : 1) / (double)count);
}

int psa_green_create_from_array(psa_plan *plan, const double *values, int64_t count,
                                double volume_element, psa_green **green)
{
    PSA_REQUIRE_POINTER(green);
    *green = NULL;
    PSA_TRY(psai_handle_check(plan, HANDLE_PLAN));
    PSA_TRY(check_array(plan, values, count));
    PSA_REQUIRE(isfinite(volume_element) && volume_element > 0,
                "volume_element is %g: it must be positive", volume_element);
    for (int64_t k = 0; k < count; k++)
        PSA_REQUIRE(isfinite(values[k]), "values[%" PRId64 "] is %g", k, values[k]);

    psa_green *made = NULL;
    PSA_TRY(psai_green_new(plan, &made));
    made->volume_element = volume_element;
    psai_survey_array(made, values, count);
    return psai_green_hand_over(made, store(made, &(struct host_array){values, plan->padded}),
                                green);
}

int psai_green_fetch(const psa_green *green, double **values)
{
    const int64_t bytes = product3(green->stored.layout.stored) * REAL_BYTES;
    *values = malloc((size_t)bytes);
    if (*values == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a copy of the Green's function");
    return psai_download(green->plan->context, *values, green->stored.values.address, bytes);
}

int psa_green_download(psa_green *green, double *values, int64_t count)
{
    PSA_TRY(psai_handle_check(green, HANDLE_GREEN));
    PSA_TRY(check_array(green->plan, values, count));
    PSA_TRY(psai_check_built(green));
    PSA_REQUIRE(!green->is_shifted,
                "green has a shift or an asymmetric spectrum, which this layout cannot hold");

    const int64_t *length = green->plan->padded;
    double *stored = NULL;
    const int status = psai_green_fetch(green, &stored);
    for (int z = 0; status == PSA_OK && z < length[2]; z++)
        for (int64_t y = 0; y < length[1]; y++)
            for (int64_t x = 0; x <= length[0] / 2; x++)
                *values++ = stored[green_index(green_line_at(&green->stored.layout, x, y), z,
                                               (int)length[2])] *
                            (double)product3(length);
    free(stored);
    return status;
}
