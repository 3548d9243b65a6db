/* Each argument of each call, wrong in each way: refused by name, with nothing changed. */
#include "reference.h"

static struct scene {
    struct solver s;
    psa_plan *plan, *part;
    psa_green *green, *of_part;
    psa_pairs *pairs;
    psa_address a, b, c; /* three grids each */
    double *host, *before;
    void *handles[4];
    psa_address addresses[5];
    int address_count;
    int64_t live, number;
    double real;
    char text[64];
} t;

static const int64_t bad_counts[] = {-2, INT64_MIN, INT64_MAX};
static const double bad_reals[] = {NAN, INFINITY, -INFINITY};

#define FOR_EACH(type, values, count, call, words) \
    for (int k = 0; k < (count); k++) { \
        type bad = (values)[k]; \
        note("bad value %d", k); \
        REFUSED(call, words); \
    }
#define HANDLE(call, name) FOR_EACH(void *, t.handles, 4, call, name)
#define DESTROYED(call, name) FOR_EACH(void *, t.handles + 1, 3, call, name)
#define ADDRESS(call, name) FOR_EACH(psa_address, t.addresses, t.address_count, call, name)
#define RANGE(call, name) FOR_EACH(psa_address, t.addresses, t.address_count - 1, call, name)
#define COUNT(call, name) FOR_EACH(int64_t, bad_counts, 3, call, name)
#define NEGATIVE(call, name) FOR_EACH(int64_t, bad_counts, 2, call, name)
#define REAL(call, name) FOR_EACH(double, bad_reals, 3, call, name)

static void destroy_plan(void *plan)
{
    psa_plan_destroy(plan);
}

/* `foreign` is a live handle of a kind that the case never asks for. */
static void set_scene(void *foreign)
{
    t = (struct scene){.s = coulomb_solver(small_grid(3), ""), .pairs = new_pairs()};
    t.plan = t.s.plan;
    t.green = t.s.green;
    const int64_t points = t.s.points;
    t.before = random_array(9 * points);
    t.host = zeros(9 * points);
    t.a = on_device(t.before, 9 * points);
    t.b = t.a + 24 * points;
    t.c = t.b + 24 * points;
    OK(psa_pairs_set_orbitals(t.pairs, PSA_LEFT, 3, t.a, 0, NULL));
    OK(psa_plan_create_part(context, t.s.grid.n, t.s.grid.periodic, 3, 0, 2, options("route=fused"),
                            &t.part));
    at_end(destroy_plan, t.part);
    OK(psa_green_create(t.part, spacing, NULL, &t.of_part));
    OK(psa_stage_pad(t.plan, t.a));

    psa_event *freed = NULL; /* of a kind that is not made again, and so cannot come back to life */
    OK(psa_event_create(context, &freed));
    OK(psa_event_destroy(freed));
    memcpy(t.handles, (void *[]){NULL, freed, foreign, &t}, sizeof t.handles);
    t.addresses[t.address_count++] = 0;
    t.addresses[t.address_count++] = 16;
    t.addresses[t.address_count++] = t.c + 24 * points - 8; /* runs off the end */
    if (!backend_is("cpu") && psa_memory_set(context, (psa_address)(intptr_t)t.host, 0, 8) !=
                                  PSA_OK) /* some GPUs reach it */
        t.addresses[t.address_count++] = (psa_address)(intptr_t)t.host;
    t.addresses[t.address_count++] = t.a + 4;
    EXPECT(t.address_count == 5 || context_int("foreign_addresses"));
    t.live = live_bytes(context, NULL);
}

static void expect_nothing_changed(void)
{
    note("afterwards");
    EXPECT(live_bytes(context, NULL) == t.live);
    CLOSE(from_device(t.a, 9 * t.s.points), t.before, 9 * t.s.points, 0);
    const struct solver fresh = coulomb_solver(t.s.grid, "");
    CLOSE(solved(&t.s, t.before, NULL), solved(&fresh, t.before, NULL), t.s.points, 0);
}

CASE(QUICK, bad_arguments_for_options_and_contexts)
{
    psa_options *o = options("%s", "");
    set_scene(new_pairs());
    psa_context *made = context;
    psa_event *event = NULL;
    FAILS(psa_interface_check(PSA_INTERFACE_VERSION + 1), PSA_ERROR_VERSION, "version");
    REFUSED(psa_version(NULL, 8), "text");
    NEGATIVE(psa_error_message(t.text, bad), "size")
    REFUSED(psa_error_report(1, NULL), "message");
    COUNT(psa_error_report(bad, ""), "status")
    REFUSED(psa_options_create(NULL), "options");
    DESTROYED(psa_options_destroy(bad), "options")
    HANDLE(psa_options_set_int(bad, "cache", 1), "options")
    HANDLE(psa_options_set_real(bad, "alpha", 1), "options")
    HANDLE(psa_options_set_text(bad, "g0", "drop"), "options")
    HANDLE(psa_options_parse(bad, ""), "options")
    COUNT(psa_options_set_int(o, "threads", bad), "threads")
    REAL(psa_options_set_real(o, "omega", bad), "omega")
    REFUSED(psa_options_set_int(o, NULL, 1), "name");
    REFUSED(psa_options_set_int(o, "g0", 1), "takes text");
    REFUSED(psa_options_set_real(o, "threads", 1), "real number");
    REFUSED(psa_options_set_text(o, "g0", NULL), "value");
    REFUSED(psa_options_parse(o, NULL), "settings");
    const char *const settings[][2] = {
        {"colour=red", "colour"},   {"threads", "name=value"},
        {"threads=1.5", "integer"}, {"alpha=1,5", "name=value"},
        {"alpha=1e999", "alpha"},   {"alpha=x", "not a number"},
        {"g0=none", "ewald"},       {"threads=99999999999999999999", "integer"}};
    for (int k = 0; k < COUNT_OF(settings); k++)
        REFUSED(psa_options_parse(o, settings[k][0]), settings[k][1]);

    REFUSED(psa_device_count("auto", NULL, NULL), "count");
    DESTROYED(psa_device_count("auto", bad, &t.number), "options")
    REFUSED(psa_context_create("tpu", NULL, &made), "tpu");
    EXPECT(made == NULL);
    REFUSED(psa_context_create("auto", NULL, NULL), "context");
    DESTROYED(psa_context_create("auto", bad, &made), "options")
    DESTROYED(psa_context_destroy(bad), "context")
    HANDLE(psa_context_synchronize(bad), "context")
    HANDLE(psa_context_get_int(bad, "device", &t.number), "context")
    HANDLE(psa_context_get_text(bad, "backend", t.text, 8), "context")
    REFUSED(psa_context_get_int(context, "height", &t.number), "height");
    REFUSED(psa_context_get_int(context, "device", NULL), "value");
    REFUSED(psa_context_get_text(context, "height", t.text, 8), "height");
    REFUSED(psa_context_get_text(context, NULL, t.text, 8), "name");
    HANDLE(psa_context_query(bad, &t.number), "context")
    REFUSED(psa_context_query(context, NULL), "is_done");
    HANDLE(psa_context_callback(bad, NULL, NULL), "context")
    REFUSED(psa_context_callback(context, NULL, NULL), "callback");
    HANDLE(psa_event_create(bad, &event), "context")
    REFUSED(psa_event_create(context, NULL), "event");
    HANDLE(psa_event_query(bad, &t.number), "event")
    HANDLE(psa_event_wait(bad), "event")
    DESTROYED(psa_event_destroy(bad), "event")
    HANDLE(psa_profile_get(bad, 0, t.text, 8, &t.number, &t.real, &t.number), "context")
    HANDLE(psa_profile_reset(bad), "context")
    expect_nothing_changed();
}

CASE(QUICK, bad_arguments_for_memory)
{
    set_scene(new_pairs());
    psa_address address = 0;
    void *pinned = NULL;
    const int64_t two[3] = {2, 2, 2};
    HANDLE(psa_memory_allocate(bad, 8, "", &address), "context")
    COUNT(psa_memory_allocate(context, bad, "", &address), "bytes")
    COUNT(psa_memory_allocate_pinned(context, bad, "", &pinned), "bytes")
    REFUSED(psa_memory_allocate(context, 8, "", NULL), "address");
    REFUSED(psa_memory_allocate_pinned(context, 8, "", NULL), "pointer");
    FAILS(psa_memory_allocate(context, INT64_C(1) << 50, "vast", &address), PSA_ERROR_MEMORY,
          "1125899906842624 bytes for 'vast'");
    HANDLE(psa_memory_free(bad, t.a), "context")
    REFUSED(psa_memory_free(context, t.b), "address");
    REFUSED(psa_memory_free_pinned(context, t.host), "pointer");
    HANDLE(psa_memory_set(bad, t.a, 0, 8), "context")
    RANGE(psa_memory_set(context, bad, 0, 16), "to")
    COUNT(psa_memory_set(context, t.a, bad, 8), "value")
    COUNT(psa_memory_set(context, t.a, 0, bad), "bytes")
    HANDLE(psa_memory_upload(bad, t.a, t.host, 8), "context")
    HANDLE(psa_memory_download(bad, t.host, t.a, 8), "context")
    RANGE(psa_memory_upload_async(context, bad, t.before, 16), "to")
    RANGE(psa_memory_download_async(context, t.before, bad, 16), "from")
    COUNT(psa_memory_upload(context, t.a, t.host, bad), "bytes")
    REFUSED(psa_memory_upload(context, t.a, NULL, 8), "from");
    REFUSED(psa_memory_download(context, NULL, t.a, 8), "to");
    memcpy(&pinned, &t.b, sizeof pinned);
    if (!context_int("host_addresses"))
        REFUSED(psa_memory_upload(context, t.a, pinned, 8), "where a host array belongs");
    RANGE(psa_memory_copy(context, bad, t.b, 16), "to")
    RANGE(psa_memory_copy(context, t.b, bad, 16), "from")
    REFUSED(psa_memory_copy(context, t.a + 8, t.a, 16), "overlap");
    ADDRESS(psa_memory_copy_box(context, two, bad, two, t.b, two), "to")
    ADDRESS(psa_memory_copy_box(context, two, t.b, two, bad, two), "from")
    COUNT(psa_memory_copy_box(context, (int64_t[]){2, 2, bad}, t.a, two, t.b, two), "shape")
    COUNT(psa_memory_copy_box(context, two, t.a, (int64_t[]){bad, 2}, t.b, two), "to_lengths")
    REFUSED(psa_memory_copy_box(context, two, t.a, two, t.b, NULL), "from_lengths");
    HANDLE(psa_memory_usage(bad, "", &t.number, &t.number), "context")
    REFUSED(psa_memory_usage(context, "", NULL, &t.number), "live");
    NEGATIVE(psa_memory_label(context, bad, t.text, 8), "index")
    expect_nothing_changed();
}

CASE(QUICK, bad_arguments_for_plans_and_functions)
{
    set_scene(new_pairs());
    const int64_t *n = t.s.grid.n, *periodic = t.s.grid.periodic,
                  vast[3] = {1 << 14, 1 << 14, 1 << 14};
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    int64_t padded[3];
    HANDLE(psa_plan_create(bad, n, periodic, NULL, &plan), "context")
    DESTROYED(psa_plan_create(context, n, periodic, bad, &plan), "options")
    COUNT(psa_plan_create(context, (int64_t[]){4, bad, 4}, periodic, NULL, &plan), "n[1]")
    COUNT(psa_plan_estimate(context, n, (int64_t[]){1, 1, bad}, NULL, padded, &t.number),
          "periodic[2]")
    REFUSED(psa_plan_create(context, (int64_t[]){0, 4, 4}, periodic, NULL, &plan), "n[0]");
    REFUSED(psa_plan_create(context, vast, (int64_t[]){0, 0, 0}, NULL, &plan), "2^44");
    FAILS(psa_plan_create(context, vast, periodic, NULL, &plan), PSA_ERROR_MEMORY, " free of ");
    REFUSED(psa_plan_create(context, NULL, periodic, NULL, &plan), "n is");
    REFUSED(psa_plan_create(context, n, periodic, NULL, NULL), "plan");
    REFUSED(psa_plan_create(context, n, periodic, options("padded_x=99"), &plan), "padded_x");
    REFUSED(psa_plan_estimate(context, n, periodic, NULL, NULL, &t.number), "padded");
    COUNT(psa_plan_create_part(context, n, periodic, bad, 0, 2, NULL, &plan), "planes")
    COUNT(psa_plan_create_part(context, n, periodic, 1, bad, 2, NULL, &plan), "part is")
    COUNT(psa_plan_create_part(context, n, periodic, 1, 0, bad, NULL, &plan), "parts")
    DESTROYED(psa_plan_destroy(bad), "plan")
    HANDLE(psa_plan_release(bad), "plan")
    HANDLE(psa_plan_keep_tuning(bad), "plan")
    HANDLE(psa_plan_get_int(bad, "points", &t.number), "plan")
    HANDLE(psa_plan_get_text(bad, "route", t.text, 8), "plan")
    REFUSED(psa_plan_get_int(t.plan, "height", &t.number), "height");
    REFUSED(psa_plan_get_text(t.plan, "height", t.text, 8), "height");

    HANDLE(psa_green_create(bad, spacing, NULL, &green), "plan")
    REAL(psa_green_create(t.plan, (double[]){1, 1, bad}, NULL, &green), "spacing[2]")
    REFUSED(psa_green_create(t.plan, (double[]){0, 1, 1}, NULL, &green), "spacing[0]");
    REFUSED(psa_green_create(t.plan, NULL, NULL, &green), "spacing");
    REFUSED(psa_green_create(t.plan, spacing, options("beta=1"), &green), "omega");
    REFUSED(psa_green_create_cell(t.plan, (double[]){1, 0, 0, 0, 1, 0, 1, 1, 0}, NULL, &green),
            "singular");
    REAL(psa_green_update(t.green, (double[]){1, 0, 0, 0, bad, 0, 0, 0, 1}, NULL), "cell[4]")
    DESTROYED(psa_green_update(t.green, NULL, bad), "options")
    HANDLE(psa_green_update(bad, NULL, NULL), "green")
    COUNT(psa_green_create_from_array(t.plan, t.host, bad, 1, &green), "count")
    REAL(psa_green_create_from_array(t.plan, t.host, t.s.green_count, bad, &green),
         "volume_element")
    t.host[5] = NAN;
    REFUSED(psa_green_create_from_array(t.plan, t.host, t.s.green_count, 1, &green), "values[5]");
    REFUSED(psa_green_download(t.green, NULL, t.s.green_count), "values");
    REFUSED(psa_green_download(t.of_part, t.host, t.s.green_count), "part");
    DESTROYED(psa_green_destroy(bad), "green")
    EXPECT(plan == NULL && green == NULL);
    expect_nothing_changed();
}

CASE(QUICK, bad_arguments_for_stages)
{
    set_scene(new_pairs());
    HANDLE(psa_stage_pre(bad, 2, 1, t.a, t.b, t.c), "context")
    COUNT(psa_stage_pre(context, bad, 1, t.a, t.b, t.c), "count")
    ADDRESS(psa_stage_pre(context, 2, 1, bad, t.b, t.c), "a ")
    ADDRESS(psa_stage_pre(context, 2, 1, t.a, t.b, bad), "rho")
    REFUSED(psa_stage_pre(context, 2, 1, t.a, t.b, t.b + 8), "partly overlap");
    ADDRESS(psa_stage_post(context, 2, 1, bad, t.b, t.c), "potential")
    ADDRESS(psa_stage_post(context, 2, 1, t.b, bad, t.c), "orbital")
    ADDRESS(psa_stage_post(context, 2, 1, t.a, t.b, bad), "gradient")
    ADDRESS(psa_stage_combine(context, 2, 1, t.b, 1, bad, t.c), "y ")
    ADDRESS(psa_stage_reduce(context, 2, bad, t.b, t.c), "rho")
    HANDLE(psa_stage_reduce(bad, 2, t.a, t.b, t.c), "context")
    REFUSED(psa_stage_reduce(context, 2, t.a, t.b, 0), "sum");
    REFUSED(psa_stage_accumulate(context, 1, 0, t.b), "term");
    HANDLE(psa_stage_pad(bad, t.a), "plan")
    ADDRESS(psa_stage_pad(t.plan, bad), "rho")
    HANDLE(psa_stage_convolve(t.plan, bad), "green")
    HANDLE(psa_stage_unpad(bad, t.a), "plan")
    ADDRESS(psa_stage_unpad(t.plan, bad), "potential")
    HANDLE(psa_stage_rows_forward(bad, t.a, t.b), "plan")
    ADDRESS(psa_stage_rows_forward(t.part, bad, t.b), "rho")
    ADDRESS(psa_stage_columns(t.part, t.of_part, bad), "spectrum")
    REFUSED(psa_stage_columns(t.part, t.green, t.a), "another plan");
    ADDRESS(psa_stage_rows_inverse(t.part, t.of_part, t.a, t.b, bad, NULL), "potential")
    expect_nothing_changed();
}

CASE(QUICK, bad_arguments_for_solves)
{
    set_scene(new_pairs());
    double tensor[9];
    HANDLE(psa_solve(bad, t.green, t.a, t.b, NULL), "plan")
    HANDLE(psa_solve_complex(t.plan, bad, t.a, t.b, NULL), "green")
    ADDRESS(psa_solve(t.plan, t.green, bad, t.b, NULL), "rho")
    ADDRESS(psa_solve_complex(t.plan, t.green, t.b, bad, NULL), "potential")
    REFUSED(psa_solve(t.plan, t.green, t.a, t.a + 8, NULL), "partly overlap");
    HANDLE(psa_solve_batch(t.plan, bad, 1, t.host, t.host, NULL), "green")
    COUNT(psa_solve_batch(t.plan, t.green, bad, t.host, t.host, NULL), "count")
    REFUSED(psa_solve_batch(t.plan, t.green, 1, NULL, t.host, NULL), "densities");
    REFUSED(psa_solve_batch(t.plan, t.green, 2, t.host, t.host + 1, NULL), "partly overlap");
    ADDRESS(psa_field(t.plan, t.green, t.c, bad), "field")
    REFUSED(psa_field(t.plan, t.green, t.a, t.a), "overlap");
    ADDRESS(psa_stress(t.plan, t.green, bad, tensor), "rho")
    REFUSED(psa_stress(t.plan, t.green, t.a, NULL), "stress");
    ADDRESS(psa_solve_solvent(t.plan, t.green, t.b, bad, 0, t.c, NULL, NULL, NULL, NULL, 0),
            "epsilon")
    DESTROYED(psa_solve_solvent(t.plan, t.green, t.a, t.b, 0, t.c, bad, NULL, NULL, NULL, 0),
              "options")
    NEGATIVE(psa_solve_solvent(t.plan, t.green, t.a, t.b, 0, t.c, NULL, NULL, NULL, t.host, bad),
             "count")
    REFUSED(psa_solve_solvent(t.plan, t.green, t.a, t.b, 0, t.a, NULL, NULL, NULL, NULL, 0),
            "overlap");
    expect_nothing_changed();
}

static int exchange_with(psa_address orbitals, psa_address gradients, int64_t leading)
{
    psa_pairs *pairs = new_pairs();
    OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 2, orbitals, leading, NULL));
    OK(psa_pairs_set_gradients(pairs, PSA_LEFT, gradients, 0));
    return psa_exchange(t.plan, t.green, pairs, NULL);
}

CASE(QUICK, bad_arguments_for_exchange)
{
    set_scene(options("%s", ""));
    REFUSED(psa_pairs_create(NULL), "pairs");
    DESTROYED(psa_pairs_destroy(bad), "pairs")
    HANDLE(psa_pairs_set_orbitals(bad, PSA_LEFT, 1, t.a, 0, NULL), "pairs")
    COUNT(psa_pairs_set_orbitals(t.pairs, bad, 1, t.a, 0, NULL), "side")
    COUNT(psa_pairs_set_orbitals(t.pairs, PSA_LEFT, bad, t.a, 0, NULL), "count")
    REAL(psa_pairs_set_orbitals(t.pairs, PSA_LEFT, 2, t.a, 0, (double[]){1, bad}), "occupations[1]")
    COUNT(psa_pairs_set_gradients(t.pairs, PSA_LEFT, t.b, bad), "leading")
    HANDLE(psa_pairs_set_scale(bad, 1), "pairs")
    REAL(psa_pairs_set_scale(t.pairs, bad), "scale")
    HANDLE(psa_pairs_set_complex(bad, 1), "pairs")
    COUNT(psa_pairs_set_complex(t.pairs, bad), "is_complex")
    HANDLE(psa_pairs_set_list(bad, 0, NULL, NULL), "pairs")
    COUNT(psa_pairs_set_list(t.pairs, bad, &t.number, &t.number), "count")
    REFUSED(psa_pairs_set_list(t.pairs, 1, &t.number, NULL), "right");
    HANDLE(psa_pairs_set_device_energy(bad, 0), "pairs")
    HANDLE(psa_pairs_set_host(bad, 0, 0), "pairs")
    COUNT(psa_pairs_set_host(t.pairs, bad, 0), "is_on_host")
    NEGATIVE(psa_pairs_set_host(t.pairs, 1, bad), "limit")
    HANDLE(psa_pairs_set_progress(bad, NULL, NULL), "pairs")
    REFUSED(psa_pairs_screen(t.pairs, t.plan, t.green, NAN, &t.number, &t.real), "threshold");
    REFUSED(psa_pairs_screen(t.pairs, t.plan, t.green, 0, NULL, &t.real), "skipped");
    HANDLE(psa_exchange(bad, t.green, t.pairs, NULL), "plan")
    HANDLE(psa_exchange(t.plan, bad, t.pairs, NULL), "green")
    HANDLE(psa_exchange(t.plan, t.green, bad, NULL), "pairs")
    HANDLE(psa_exchange_stress(t.plan, t.green, bad, t.host), "pairs")
    ADDRESS(exchange_with(bad, t.b, 0), "the left orbitals")
    REFUSED(exchange_with(t.a, t.a + 8, 0), "overlap");
    REFUSED(exchange_with(t.a, t.b, 5), "leading dimension");
    REFUSED(exchange_with(t.a, t.b, INT64_C(1) << 52), "the left orbitals");
    OK(psa_pairs_set_list(t.pairs, 1, (int64_t[]){0}, (int64_t[]){3}));
    REFUSED(psa_exchange(t.plan, t.green, t.pairs, NULL), "names orbital 3");
    expect_nothing_changed();
}

CASE(QUICK, nan_in_the_data_comes_out)
{
    for (int kind = 0; kind < KINDS; kind++) {
        const struct solver s = coulomb_solver(small_grid(kind), "");
        struct orbitals set = random_orbitals(&s, 3, false);
        double energy = 0;
        set.values[7] = NAN;
        const double *potential = solved(&s, set.values, &energy);
        EXPECT(isnan(energy) && isnan(potential[0]) && isnan(potential[s.points - 1]));
        psa_pairs *pairs = new_pairs();
        const psa_address gradients = describe_side(pairs, PSA_LEFT, &set, s.points);
        OK(psa_exchange(s.plan, s.green, pairs, &energy));
        EXPECT(isnan(energy) && isnan(from_device(gradients, 3 * s.points)[2 * s.points]));
        expect_reference_solve((const struct solver[]){random_solver(s.grid, "")});
    }
}
