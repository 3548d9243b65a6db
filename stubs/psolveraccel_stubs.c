/* libpsolveraccel with no backend: the same symbols, each of which answers "unavailable".
 * SPDX-License-Identifier: BSD-3-Clause
 * Made by `make generate`, from tools/generate/templates/psolveraccel_stubs.c.in.
 *
 * A host may carry this file and psolveraccel.h, so that it links where nothing is installed. */
#include "psolveraccel.h"

#include <stddef.h>

/* As in the library, a call that would hand over an object or an address clears it on failure, and
 * destroying nothing succeeds. The other arguments go unused. */
#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter)

#define CLEARED(out) ((out) != NULL ? (*(out) = 0, unavailable()) : unavailable())

static int unavailable(void)
{
    return PSA_ERROR_UNAVAILABLE;
}

static int return_text(const char *value, char *text, int64_t size)
{
    if (text == NULL || size <= 0)
        return PSA_ERROR_ARGUMENT;
    for (; *value != '\0' && size > 1; size--)
        *text++ = *value++;
    *text = '\0';
    return PSA_OK;
}

int psa_interface_check(int64_t version)
{
    return version >= 1 && version <= PSA_INTERFACE_VERSION ? PSA_OK : PSA_ERROR_VERSION;
}

int psa_version(char *text, int64_t size)
{
    return return_text("stubs", text, size);
}

int psa_error_message(char *text, int64_t size)
{
    return return_text(
        "this program was linked with the stubs of libpsolveraccel, which have no backend", text,
        size);
}

int psa_error_report(int64_t status, const char *message)
{
    return (int)status;
}

int psa_options_create(psa_options **options)
{
    return CLEARED(options);
}

int psa_options_destroy(psa_options *options)
{
    return options == NULL ? PSA_OK : unavailable();
}

int psa_options_set_int(psa_options *options, const char *name, int64_t value)
{
    return unavailable();
}

int psa_options_set_real(psa_options *options, const char *name, double value)
{
    return unavailable();
}

int psa_options_set_text(psa_options *options, const char *name, const char *value)
{
    return unavailable();
}

int psa_options_parse(psa_options *options, const char *settings)
{
    return unavailable();
}

int psa_options_describe(int64_t index, const char *field, char *text, int64_t size)
{
    return unavailable();
}

int psa_device_count(const char *backend, const psa_options *options, int64_t *count)
{
    return CLEARED(count);
}

int psa_context_create(const char *backend, const psa_options *options, psa_context **context)
{
    return CLEARED(context);
}

int psa_context_destroy(psa_context *context)
{
    return context == NULL ? PSA_OK : unavailable();
}

int psa_context_synchronize(psa_context *context)
{
    return unavailable();
}

int psa_context_get_int(psa_context *context, const char *name, int64_t *value)
{
    return unavailable();
}

int psa_context_get_text(psa_context *context, const char *name, char *text, int64_t size)
{
    return unavailable();
}

int psa_context_enter(psa_context *context)
{
    return unavailable();
}

int psa_context_leave(psa_context *context)
{
    return unavailable();
}

int psa_context_query(psa_context *context, int64_t *is_done)
{
    return unavailable();
}

int psa_context_callback(psa_context *context, psa_callback_fn *callback, void *data)
{
    return unavailable();
}

int psa_event_create(psa_context *context, psa_event **event)
{
    return CLEARED(event);
}

int psa_event_query(psa_event *event, int64_t *is_done)
{
    return unavailable();
}

int psa_event_wait(psa_event *event)
{
    return unavailable();
}

int psa_event_destroy(psa_event *event)
{
    return event == NULL ? PSA_OK : unavailable();
}

int psa_profile_get(psa_context *context, int64_t index, char *text, int64_t size, int64_t *calls,
                    double *seconds, int64_t *peak_bytes)
{
    return unavailable();
}

int psa_profile_reset(psa_context *context)
{
    return unavailable();
}

int psa_memory_allocate(psa_context *context, int64_t bytes, const char *label,
                        psa_address *address)
{
    return CLEARED(address);
}

int psa_memory_free(psa_context *context, psa_address address)
{
    return unavailable();
}

int psa_memory_allocate_pinned(psa_context *context, int64_t bytes, const char *label,
                               void **pointer)
{
    return CLEARED(pointer);
}

int psa_memory_free_pinned(psa_context *context, void *pointer)
{
    return unavailable();
}

int psa_memory_set(psa_context *context, psa_address to, int64_t value, int64_t bytes)
{
    return unavailable();
}

int psa_memory_upload(psa_context *context, psa_address to, const void *from, int64_t bytes)
{
    return unavailable();
}

int psa_memory_download(psa_context *context, void *to, psa_address from, int64_t bytes)
{
    return unavailable();
}

int psa_memory_upload_async(psa_context *context, psa_address to, const void *from, int64_t bytes)
{
    return unavailable();
}

int psa_memory_download_async(psa_context *context, void *to, psa_address from, int64_t bytes)
{
    return unavailable();
}

int psa_memory_copy(psa_context *context, psa_address to, psa_address from, int64_t bytes)
{
    return unavailable();
}

int psa_memory_copy_box(psa_context *context, const int64_t *shape, psa_address to,
                        const int64_t *to_lengths, psa_address from, const int64_t *from_lengths)
{
    return unavailable();
}

int psa_memory_check(psa_context *context, const char *name, psa_address address, int64_t bytes)
{
    return unavailable();
}

int psa_memory_usage(psa_context *context, const char *label, int64_t *live, int64_t *peak)
{
    return unavailable();
}

int psa_memory_label(psa_context *context, int64_t index, char *text, int64_t size)
{
    return unavailable();
}

int psa_next_fast_length(int64_t n, int64_t *length)
{
    return unavailable();
}

int psa_plan_estimate(psa_context *context, const int64_t *n, const int64_t *periodic,
                      const psa_options *options, int64_t *padded, int64_t *bytes)
{
    return unavailable();
}

int psa_plan_create(psa_context *context, const int64_t *n, const int64_t *periodic,
                    const psa_options *options, psa_plan **plan)
{
    return CLEARED(plan);
}

int psa_plan_destroy(psa_plan *plan)
{
    return plan == NULL ? PSA_OK : unavailable();
}

int psa_plan_release(psa_plan *plan)
{
    return unavailable();
}

int psa_plan_keep_tuning(psa_plan *plan)
{
    return unavailable();
}

int psa_plan_get_int(psa_plan *plan, const char *name, int64_t *value)
{
    return unavailable();
}

int psa_plan_get_text(psa_plan *plan, const char *name, char *text, int64_t size)
{
    return unavailable();
}

int psa_green_create(psa_plan *plan, const double *spacing, const psa_options *options,
                     psa_green **green)
{
    return CLEARED(green);
}

int psa_green_create_cell(psa_plan *plan, const double *cell, const psa_options *options,
                          psa_green **green)
{
    return CLEARED(green);
}

int psa_green_create_from_array(psa_plan *plan, const double *values, int64_t count,
                                double volume_element, psa_green **green)
{
    return CLEARED(green);
}

int psa_green_create_from_spectrum(psa_plan *plan, const double *values, int64_t count,
                                   double volume_element, psa_green **green)
{
    return CLEARED(green);
}

int psa_green_set_spectrum(psa_green *green, const double *values, int64_t count)
{
    return unavailable();
}

int psa_green_set_supplier(psa_green *green, psa_supplier_fn *supplier, void *data)
{
    return unavailable();
}

int psa_green_update(psa_green *green, const double *cell, const psa_options *options)
{
    return unavailable();
}

int psa_green_download(psa_green *green, double *values, int64_t count)
{
    return unavailable();
}

int psa_green_get_real(const psa_green *green, const char *name, double *value)
{
    return unavailable();
}

int psa_green_destroy(psa_green *green)
{
    return green == NULL ? PSA_OK : unavailable();
}

int psa_stage_pre(psa_context *context, int64_t count, double c, psa_address a, psa_address b,
                  psa_address rho)
{
    return unavailable();
}

int psa_stage_pad(psa_plan *plan, psa_address rho)
{
    return unavailable();
}

int psa_stage_convolve(psa_plan *plan, const psa_green *green)
{
    return unavailable();
}

int psa_stage_unpad(psa_plan *plan, psa_address potential)
{
    return unavailable();
}

int psa_stage_reduce(psa_context *context, int64_t count, psa_address rho, psa_address potential,
                     psa_address sum)
{
    return unavailable();
}

int psa_stage_accumulate(psa_context *context, double weight, psa_address term, psa_address total)
{
    return unavailable();
}

int psa_stage_post(psa_context *context, int64_t count, double c, psa_address potential,
                   psa_address orbital, psa_address gradient)
{
    return unavailable();
}

int psa_stage_combine(psa_context *context, int64_t count, double a, psa_address x, double b,
                      psa_address y, psa_address result)
{
    return unavailable();
}

int psa_stage_defer(psa_context *context, int64_t is_on)
{
    return unavailable();
}

int psa_solve(psa_plan *plan, const psa_green *green, psa_address rho, psa_address potential,
              double *energy)
{
    return unavailable();
}

int psa_solve_complex(psa_plan *plan, const psa_green *green, psa_address rho,
                      psa_address potential, double *energy)
{
    return unavailable();
}

int psa_solve_batch(psa_plan *plan, const psa_green *green, int64_t count, const double *densities,
                    double *potentials, double *energies)
{
    return unavailable();
}

int psa_field(psa_plan *plan, const psa_green *green, psa_address rho, psa_address field)
{
    return unavailable();
}

int psa_stress(psa_plan *plan, const psa_green *green, psa_address rho, double *stress)
{
    return unavailable();
}

int psa_solve_solvent(psa_plan *plan, const psa_green *green, psa_address rho, psa_address epsilon,
                      psa_address ions, psa_address potential, const psa_options *options,
                      double *energy, int64_t *iterations, double *residuals, int64_t count)
{
    return unavailable();
}

int psa_plan_create_part(psa_context *context, const int64_t *n, const int64_t *periodic,
                         int64_t planes, int64_t part, int64_t parts, const psa_options *options,
                         psa_plan **plan)
{
    return CLEARED(plan);
}

int psa_stage_rows_forward(psa_plan *plan, psa_address rho, psa_address spectrum)
{
    return unavailable();
}

int psa_stage_columns(psa_plan *plan, const psa_green *green, psa_address spectrum)
{
    return unavailable();
}

int psa_stage_rows_inverse(psa_plan *plan, const psa_green *green, psa_address spectrum,
                           psa_address rho, psa_address potential, double *energy)
{
    return unavailable();
}

int psa_pairs_create(psa_pairs **pairs)
{
    return CLEARED(pairs);
}

int psa_pairs_destroy(psa_pairs *pairs)
{
    return pairs == NULL ? PSA_OK : unavailable();
}

int psa_pairs_set_orbitals(psa_pairs *pairs, int64_t side, int64_t count, psa_address orbitals,
                           int64_t leading, const double *occupations)
{
    return unavailable();
}

int psa_pairs_set_gradients(psa_pairs *pairs, int64_t side, psa_address gradients, int64_t leading)
{
    return unavailable();
}

int psa_pairs_set_scale(psa_pairs *pairs, double scale)
{
    return unavailable();
}

int psa_pairs_set_complex(psa_pairs *pairs, int64_t is_complex)
{
    return unavailable();
}

int psa_pairs_set_spinors(psa_pairs *pairs, int64_t has_spinors)
{
    return unavailable();
}

int psa_pairs_set_list(psa_pairs *pairs, int64_t count, const int64_t *left, const int64_t *right)
{
    return unavailable();
}

int psa_pairs_screen(psa_pairs *pairs, psa_plan *plan, const psa_green *green, double threshold,
                     int64_t *skipped, double *bound)
{
    return unavailable();
}

int psa_pairs_set_device_energy(psa_pairs *pairs, psa_address total)
{
    return unavailable();
}

int psa_pairs_set_host(psa_pairs *pairs, int64_t is_on_host, int64_t limit)
{
    return unavailable();
}

int psa_pairs_set_progress(psa_pairs *pairs, psa_progress_fn *progress, void *data)
{
    return unavailable();
}

int psa_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs, double *energy)
{
    return unavailable();
}

int psa_exchange_stress(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                        double *stress)
{
    return unavailable();
}

int psa_pairs_set_stress(psa_pairs *pairs, int64_t is_wanted)
{
    return unavailable();
}

int psa_pairs_get_stress(const psa_pairs *pairs, double *stress)
{
    return unavailable();
}

int psa_exchange_shared(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                        int64_t rank, int64_t ranks, psa_swap_fn *swap, void *data, double *energy,
                        double *stress)
{
    return unavailable();
}

int psa_pairs_set_tolerance(psa_pairs *pairs, double tolerance)
{
    return unavailable();
}

int psa_pairs_set_localised(psa_pairs *pairs, int64_t are_localised)
{
    return unavailable();
}

int psa_pairs_set_warm_start(psa_pairs *pairs, int64_t is_on)
{
    return unavailable();
}

int psa_pairs_get_report(const psa_pairs *pairs, double *error, double *share, char *text,
                         int64_t size)
{
    return unavailable();
}

int psa_pairs_get_choice(const psa_pairs *pairs, char *text, int64_t size)
{
    return unavailable();
}

int psa_pairs_add_kpoint(psa_pairs *pairs, int64_t side, const double *k, double weight,
                         int64_t count, psa_address orbitals, psa_address gradients,
                         int64_t leading, const double *occupations)
{
    return unavailable();
}

int psa_pairs_add_waves(psa_pairs *pairs, int64_t side, const double *k, double weight,
                        int64_t waves, const int64_t *miller, int64_t count,
                        psa_address coefficients, psa_address gradients, int64_t leading,
                        const double *occupations)
{
    return unavailable();
}

int psa_pairs_add_slice(psa_pairs *pairs, int64_t side, int64_t label, const double *k,
                        double weight, int64_t waves, const int64_t *miller, int64_t count,
                        psa_address coefficients, psa_address gradients, int64_t leading,
                        const double *occupations)
{
    return unavailable();
}

int psa_pairs_set_symmetry(psa_pairs *pairs, int64_t count, const int64_t *rotations,
                           const double *translations, int64_t has_time_reversal, double leeway,
                           const int64_t *reversals)
{
    return unavailable();
}

int psa_pairs_get_savings(const psa_pairs *pairs, int64_t *solved, int64_t *all, char *text,
                          int64_t size)
{
    return unavailable();
}

int psa_pairs_set_mesh_only(psa_pairs *pairs, int64_t is_mesh_only)
{
    return unavailable();
}

int psa_waves_to_grids(psa_plan *plan, int64_t waves, const int64_t *miller, int64_t is_complex,
                       int64_t count, double scale, psa_address coefficients, int64_t leading,
                       psa_address grids)
{
    return unavailable();
}

int psa_waves_from_grids(psa_plan *plan, int64_t waves, const int64_t *miller, int64_t is_complex,
                         int64_t count, double scale, psa_address grids, psa_address coefficients,
                         int64_t leading)
{
    return unavailable();
}

int psa_pairs_set_species(psa_pairs *pairs, int64_t species, int64_t shells,
                          const int64_t *shell_degrees, int64_t shapes,
                          const int64_t *shape_degrees, int64_t length, double step,
                          const double *tables, const double *moments)
{
    return unavailable();
}

int psa_pairs_set_atoms(psa_pairs *pairs, int64_t count, const int64_t *species,
                        const double *positions, const double *cell)
{
    return unavailable();
}

int psa_pairs_set_projections(psa_pairs *pairs, int64_t side, int64_t length,
                              psa_address projections, psa_address gradients)
{
    return unavailable();
}

int psa_pairs_set_forces(psa_pairs *pairs, int64_t is_wanted)
{
    return unavailable();
}

int psa_pairs_get_forces(const psa_pairs *pairs, int64_t count, double *forces)
{
    return unavailable();
}

int psa_communicator_create(int64_t rank, int64_t ranks, psa_start_fn *start, psa_test_fn *test,
                            void *data, psa_communicator **communicator)
{
    return CLEARED(communicator);
}

int psa_communicator_destroy(psa_communicator *communicator)
{
    return communicator == NULL ? PSA_OK : unavailable();
}

int psa_communicator_set_direct(psa_communicator *communicator, const psa_context *context)
{
    return unavailable();
}

int psa_communicator_get_int(const psa_communicator *communicator, const char *name, int64_t *value)
{
    return unavailable();
}

int psa_communicator_agree(psa_communicator *communicator, int64_t status)
{
    return unavailable();
}

int psa_communicator_exchange(psa_communicator *communicator, psa_plan *plan,
                              const psa_green *green, const psa_pairs *pairs, const int64_t *spins,
                              double *energy)
{
    return unavailable();
}

int psa_communicator_exchange_stress(psa_communicator *communicator, psa_plan *plan,
                                     const psa_green *green, const psa_pairs *pairs, double *stress)
{
    return unavailable();
}

int psa_communicator_plan_create(psa_communicator *communicator, psa_context *context,
                                 const int64_t *n, const int64_t *periodic, int64_t planes,
                                 const psa_options *options, psa_plan **plan)
{
    return CLEARED(plan);
}

int psa_communicator_solve(psa_communicator *communicator, psa_plan *plan, const psa_green *green,
                           psa_address rho, psa_address potential, double *energy)
{
    return unavailable();
}

// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
