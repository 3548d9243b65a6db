/* The host's own multiplier at every wave vector, with no symmetry assumed. */
#include <stdlib.h>

#include "green/green.h"
#include "green/recipe.h"

int psai_upload_spectrum(const psa_plan *plan, const struct green_layout *layout,
                         const double *values, psa_address to)
{
    const int64_t *length = plan->padded, count = product3(length);
    for (int64_t k = 0; k < count; k++)
        PSA_REQUIRE(isfinite(values[k]), "values[%" PRId64 "] is %g", k, values[k]);
    double *stored = malloc((size_t)(count * REAL_BYTES));
    if (stored == NULL)
        return PSA_OUT_OF_HOST_MEMORY("a copy of the Green's function");
    for (int64_t z = 0; z < length[2]; z++)
        for (int64_t y = 0; y < length[1]; y++)
            for (int64_t x = 0; x < length[0]; x++)
                stored[x * layout->stride[0] + y * layout->stride[1] + z * layout->stride[2]] =
                    *values++ / (double)count;
    const int status = psai_upload(plan->context, to, stored, count * REAL_BYTES);
    free(stored);
    return status;
}

/* Whether M(-k) is M(k), but for the rounding of the host's formula. */
static bool is_symmetric(const int64_t length[3], const double *values)
{
    for (int64_t k = 0; k < product3(length); k++) {
        const int64_t x = k % length[0], y = k / length[0] % length[1],
                      z = k / length[0] / length[1];
        const double opposite = values[(length[0] - x) % length[0] +
                                       length[0] * ((length[1] - y) % length[1] +
                                                    length[1] * ((length[2] - z) % length[2]))];
        if (fabs(values[k] - opposite) > 1e-13 * fabs(opposite))
            return false;
    }
    return true;
}

static int take_values(psa_green *green, const double *values, int64_t count)
{
    const psa_plan *plan = green->plan;
    PSA_REQUIRE_POINTER(values);
    PSA_REQUIRE(count == product3(plan->padded),
                "count is %" PRId64 ", but the padded grid has %" PRId64 " points", count,
                product3(plan->padded));
    struct workspace *stored = &green->stored.values;
    if (stored->address == 0)
        PSA_TRY(psai_allocate(plan->context, stored->bytes = count * REAL_BYTES, "psa:green",
                              &stored->address));
    green->stored.layout = psai_shifted_form(green).layout;
    PSA_TRY(psai_upload_spectrum(plan, &green->stored.layout, values, stored->address));
    green->is_shifted = !is_symmetric(plan->padded, values);
    psai_survey_array(green, values, count);
    return PSA_OK;
}

int psa_green_create_from_spectrum(psa_plan *plan, const double *values, int64_t count,
                                   double volume_element, psa_green **green)
{
    PSA_REQUIRE_POINTER(green);
    *green = NULL;
    PSA_TRY(psai_check_whole(plan));
    PSA_REQUIRE(isfinite(volume_element) && volume_element > 0,
                "volume_element is %g: it must be positive", volume_element);
    psa_green *made = NULL;
    PSA_TRY(psai_green_new(plan, &made));
    made->volume_element = volume_element;
    made->is_spectrum = true;
    return psai_green_hand_over(made, take_values(made, values, count), green);
}

static int check_spectrum(const psa_green *green)
{
    PSA_TRY(psai_handle_check(green, HANDLE_GREEN));
    PSA_REQUIRE(green->is_spectrum, "green was not made by psa_green_create_from_spectrum");
    return PSA_OK;
}

int psa_green_set_spectrum(psa_green *green, const double *values, int64_t count)
{
    PSA_TRY(check_spectrum(green));
    return take_values(green, values, count);
}

int psa_green_set_supplier(psa_green *green, psa_supplier_fn *supplier, void *data)
{
    PSA_TRY(check_spectrum(green));
    green->supplier = supplier;
    green->supplier_data = data;
    return PSA_OK;
}
