/* Every call of release 1.0.0, as a host of that release makes it. Never change this program, its
 * Fortran twin or values.txt to suit the library: calls that come later get programs of their own.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <psolveraccel.h>

enum { POINTS = 6 * 5 * 4, BYTES = 8 * POINTS, GREEN = 4 * 5 * 4 };

#define OK(call) ((call) == PSA_OK ? (void)0 : (printf("line %d\n", __LINE__), exit(1)))
#define SHOW(value) printf("%.15e\n", (double)(value))

static const int64_t n[3] = {6, 5, 4}, periodic[3] = {1, 1, 1};
static double host[9 * POINTS], real, tensor[9];
static int64_t number, other, calls;
static char text[100];
static psa_context *context;
static psa_options *options;
static psa_plan *plan;
static psa_green *green;
static psa_address a, b, c;

static void called_back(int64_t status, void *data)
{
    *(int64_t *)data += 1 + status;
}

static int64_t progress(int64_t done, int64_t total, void *data)
{
    *(int64_t *)data = 100 * done + total;
    return 0;
}

static void show_at(psa_address at)
{
    OK(psa_memory_download(context, &real, at, 8));
    SHOW(real);
}

static void set_up(void)
{
    OK(psa_interface_check(1));
    OK(psa_version(text, sizeof text));
    SHOW(psa_error_report(PSA_ERROR_CANCELLED, "xyz"));
    OK(psa_error_message(text, sizeof text));
    SHOW(text[2]);
    OK(psa_options_create(&options));
    OK(psa_options_set_int(options, "workspace_limit", INT64_C(5) << 32));
    OK(psa_options_set_real(options, "screening", 0.25));
    OK(psa_options_set_text(options, "g0", "neutral"));
    OK(psa_options_parse(options, "profile=1,threads=2"));
    OK(psa_device_count("cpu", options, &number));
    SHOW(number);
    OK(psa_context_create("cpu", options, &context));
    OK(psa_context_get_int(context, "host_addresses", &number));
    OK(psa_context_get_text(context, "backend", text, sizeof text));
    SHOW(number + text[1]);
    int64_t padded[3];
    OK(psa_plan_estimate(context, n, periodic, NULL, padded, &number));
    SHOW(padded[1]);
    OK(psa_plan_create(context, n, periodic, options, &plan));
    OK(psa_plan_get_int(plan, "workspace_limit", &number));
    SHOW(number);
    OK(psa_plan_get_text(plan, "route", text, sizeof text));
    OK(psa_green_create(plan, (const double[]){0.3, 0.4, 0.5}, options, &green));
}

static void use_memory(void)
{
    void *pinned = NULL;
    psa_event *event = NULL;
    for (int i = 0; i < 9 * POINTS; i++)
        host[i] = sin(0.37 * i * i);
    OK(psa_memory_allocate(context, sizeof host, "grids", &a));
    b = a + (int64_t)3 * BYTES;
    c = b + (int64_t)3 * BYTES;
    OK(psa_memory_upload(context, a, host, sizeof host));
    OK(psa_memory_allocate_pinned(context, 16, "pinned", &pinned));
    OK(psa_memory_free_pinned(context, pinned));
    OK(psa_memory_usage(context, "pinned", &number, &other));
    SHOW(100 * number + other);
    OK(psa_memory_label(context, 1000, text, sizeof text));
    OK(psa_memory_set(context, c, 63, 8));
    show_at(c);
    OK(psa_memory_upload_async(context, c, host + 5, 16));
    OK(psa_memory_copy(context, c + 16, c + 8, 8));
    OK(psa_memory_download_async(context, &real, c + 16, 8));
    OK(psa_event_create(context, &event));
    OK(psa_event_wait(event));
    OK(psa_event_query(event, &number));
    OK(psa_event_destroy(event));
    OK(psa_context_callback(context, called_back, &calls));
    OK(psa_context_synchronize(context));
    OK(psa_context_query(context, &other));
    SHOW(real + (double)(number + 10 * other + 100 * calls));
    OK(psa_memory_copy_box(context, (const int64_t[]){2, 3, 4}, c, (const int64_t[]){3, 4}, a, n));
    show_at(c + (int64_t)8 * 16);
}

static void use_stages(void)
{
    OK(psa_stage_pre(context, POINTS, 0.7, a, b, c));
    OK(psa_stage_pad(plan, c));
    OK(psa_stage_convolve(plan, green));
    OK(psa_stage_unpad(plan, c + BYTES));
    OK(psa_stage_post(context, POINTS, 0.9, c + BYTES, a, c));
    OK(psa_stage_combine(context, POINTS, 1.1, c, 1.3, b, c));
    OK(psa_stage_reduce(context, POINTS, c, a, c + BYTES));
    OK(psa_stage_accumulate(context, 1.7, c + BYTES, c));
    show_at(c);

    psa_plan *part = NULL;
    psa_green *of_part = NULL;
    OK(psa_plan_create_part(context, n, periodic, 4, 0, 1, NULL, &part));
    OK(psa_green_create(part, (const double[]){0.3, 0.4, 0.5}, options, &of_part));
    OK(psa_stage_rows_forward(part, a, c));
    OK(psa_stage_columns(part, of_part, c));
    OK(psa_stage_rows_inverse(part, of_part, c, a, c + (int64_t)2 * BYTES, &real));
    SHOW(real);
    OK(psa_plan_destroy(part));
}

static void use_solves(void)
{
    static double values[GREEN], potentials[2 * POINTS];
    const double cell[9] = {2, 0.1, 0, 0.3, 2.1, 0, 0.2, 0.4, 2.2};
    psa_green *skew = NULL, *copy = NULL;
    OK(psa_solve(plan, green, a, c, &real));
    SHOW(real);
    OK(psa_green_create_cell(plan, cell, NULL, &skew));
    OK(psa_green_update(skew, NULL, options));
    OK(psa_green_download(skew, values, GREEN));
    OK(psa_green_create_from_array(plan, values, GREEN, 0.6, &copy));
    OK(psa_solve_complex(plan, copy, a, c, &real));
    SHOW(real);
    OK(psa_green_destroy(copy));
    OK(psa_solve_batch(plan, skew, 2, host, potentials, tensor));
    SHOW(tensor[1] + potentials[POINTS]);
    OK(psa_field(plan, skew, a, c));
    show_at(c + BYTES);
    OK(psa_stress(plan, skew, a, tensor));
    SHOW(tensor[5]);
    OK(psa_memory_set(context, c, 64, BYTES));
    OK(psa_solve_solvent(plan, green, a, c, c, c + BYTES, NULL, &real, &number, tensor, 9));
    SHOW(real);
    OK(psa_plan_release(plan));
}

static void use_exchange(void)
{
    psa_pairs *pairs = NULL;
    OK(psa_pairs_create(&pairs));
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 2, a, POINTS + 1, (const double[]){0.5, 0.75}));
    OK(psa_pairs_set_orbitals(pairs, PSA_RIGHT, 3, b, 0, NULL));
    OK(psa_memory_set(context, c, 0, (int64_t)3 * BYTES));
    OK(psa_pairs_set_gradients(pairs, PSA_LEFT, c, POINTS + 2));
    OK(psa_pairs_set_scale(pairs, 0.2));
    OK(psa_pairs_set_complex(pairs, 0));
    OK(psa_pairs_set_host(pairs, 1, INT64_C(3) << 32));
    OK(psa_pairs_set_progress(pairs, progress, &calls));
    OK(psa_pairs_set_device_energy(pairs, c + BYTES));
    OK(psa_pairs_screen(pairs, plan, green, 1e9, &number, &real));
    SHOW(number);
    OK(psa_pairs_set_list(pairs, 2, (const int64_t[]){0, 1}, (const int64_t[]){2, 1}));
    OK(psa_profile_reset(context));
    OK(psa_exchange(plan, green, pairs, &real));
    SHOW(real + (double)calls);
    show_at(c + BYTES);
    show_at(c + BYTES + 16);
    OK(psa_profile_get(context, 0, text, sizeof text, &number, &real, &other));
    SHOW(number > 0 && other > 0 && real > 0);
    OK(psa_exchange_stress(plan, green, pairs, tensor));
    SHOW(tensor[1]);
    OK(psa_pairs_destroy(pairs));
}

int main(void)
{
    set_up();
    use_memory();
    use_stages();
    use_solves();
    use_exchange();
    SHOW(psa_solve(plan, green, 0, c, NULL));
    SHOW(psa_memory_allocate(context, -8, "", &b));
    SHOW(psa_plan_keep_tuning(NULL));
    OK(psa_memory_free(context, a));
    OK(psa_options_destroy(options));
    OK(psa_context_destroy(context));
    return 0;
}
