/* libFuzzer on the order and the arguments of the public calls, on the CPU. Handles may be stale or
 * of the wrong kind. An address lies in one live allocation, anywhere, since the CPU backend cannot
 * know the ends of other memory. */
#include <math.h>
#include <stdlib.h>

#include "psolveraccel.h"

enum { KINDS = 5, SLOTS = 2, ARENA = 4096 };
enum { OPTIONS, PLAN, GREEN, PAIRS, EVENT };

static const uint8_t *input, *end;
static void *handles[KINDS][SLOTS];
static psa_context *context;
static psa_address arena;

static int byte(void)
{
    return input < end ? *input++ : 0;
}

static int64_t integer(void)
{
    static const int64_t odd[] = {-1,  INT64_MIN, INT64_MAX, INT64_C(1) << 32, INT64_C(1) << 53,
                                  1000};
    const int b = byte();
    return b < 250 ? b % 12 : odd[b - 250];
}

static double real(void)
{
    static const double odd[] = {NAN, INFINITY, 1e-300, 1e300, -1, 1e-9};
    const int b = byte();
    return b < 250 ? b / 40.0 : odd[b - 250];
}

static psa_address address(void)
{
    const int b = byte();
    return b == 255 ? 0 : arena + (b == 254 ? 3 : (int64_t)b * 8 * (ARENA / 256));
}

static void *handle(int kind)
{
    const int b = byte();
    return b == 255 ? NULL : handles[b > 245 ? b % KINDS : kind][b % SLOTS];
}

/* Plans, functions and events end with the context; the others must not be lost. */
static void *slot(int kind)
{
    void **place = &handles[kind][byte() % SLOTS];
    if (kind == OPTIONS)
        psa_options_destroy(*place);
    if (kind == PAIRS)
        psa_pairs_destroy(*place);
    return place;
}

static int64_t stop_at_once(int64_t done, int64_t total, void *data)
{
    return done + total > 0 && data == NULL;
}

static void make_call(void)
{
    static const char *const names[] = {"alpha",     "beta",       "omega",          "screening",
                                        "shift_x",   "shift_z",    "cutoff",         "tolerance",
                                        "padded_x",  "padded_y",   "mesh_x",         "guess",
                                        "tile_left", "tile_right", "workspace_limit"};
    static const char *const choices[] = {
        "g0=ewald",     "g0=truncate",     "reserve=skew",
        "route=vendor", "vectors=plain",   "vectors=avx2",
        "g0=probe",     "g0=wigner-seitz", "g0=gygi,g0_alpha=0.5,extrapolation=1",
        "pair_cutoff=2"};
    static double host[4 * ARENA];
    const int which = byte() % 44;
    const int64_t n[3] = {1 + byte() % 11, 1 + byte() % 6, integer() % 1000},
                  flags[3] = {byte() % 2, byte() % 2, byte() % 2};
    const double cell[9] = {real(), 0, 0, flags[0] ? real() : 0, 2, 0, 0, 0, 1.5};
    int64_t number = 0;
    // clang-format off
    switch (which) {
    case 0: psa_options_create(slot(OPTIONS)); break;
    case 1: psa_options_set_real(handle(OPTIONS), names[byte() % 8], real()); break;
    case 2: psa_options_set_int(handle(OPTIONS), names[8 + byte() % 7], integer() % 1000); break;
    case 3: psa_options_parse(handle(OPTIONS), choices[byte() % 10]); break;
    case 4: psa_plan_create(context, n, flags, handle(OPTIONS), slot(PLAN)); break;
    case 5: psa_plan_create_part(context, n, flags, integer(), integer(), integer(), handle(OPTIONS), slot(PLAN)); break;
    case 6: psa_plan_destroy(handle(PLAN)); break;
    case 7: psa_plan_release(handle(PLAN)); break;
    case 8: psa_green_create_cell(handle(PLAN), cell, handle(OPTIONS), slot(GREEN)); break;
    case 9: psa_green_update(handle(GREEN), flags[1] ? cell : NULL, handle(OPTIONS)); break;
    case 10: psa_green_destroy(handle(GREEN)); break;
    case 11: psa_green_create_from_array(handle(PLAN), host, byte(), real(), slot(GREEN)); break;
    case 12: psa_solve(handle(PLAN), handle(GREEN), address(), address(), host); break;
    case 13: psa_solve_complex(handle(PLAN), handle(GREEN), address(), address(), NULL); break;
    case 14: psa_field(handle(PLAN), handle(GREEN), address(), address()); break;
    case 15: psa_stress(handle(PLAN), handle(GREEN), address(), host); break;
    case 16: psa_solve_solvent(handle(PLAN), handle(GREEN), address(), address(), address(), address(), handle(OPTIONS), NULL, NULL, host, integer() % 100); break;
    case 17: psa_stage_pad(handle(PLAN), address()), psa_stage_convolve(handle(PLAN), handle(GREEN)); break;
    case 18: psa_stage_unpad(handle(PLAN), address()); break;
    case 19: psa_stage_combine(context, integer(), real(), address(), real(), address(), address()); break;
    case 20: psa_stage_reduce(context, integer(), address(), address(), address()); break;
    case 21: psa_stage_rows_forward(handle(PLAN), address(), address()), psa_stage_columns(handle(PLAN), handle(GREEN), address()); break;
    case 22: psa_stage_rows_inverse(handle(PLAN), handle(GREEN), address(), address(), address(), host); break;
    case 23: psa_memory_copy_box(context, n, address(), (int64_t[]){integer(), integer()}, address(), n); break;
    case 24: psa_memory_copy(context, address(), address(), integer()), psa_memory_set(context, address(), byte(), integer()); break;
    case 25: psa_pairs_create(slot(PAIRS)); break;
    case 26: psa_pairs_set_orbitals(handle(PAIRS), integer() % 3, integer() % 100, address(), integer() * (flags[0] != 0), NULL); break;
    case 27: psa_pairs_set_gradients(handle(PAIRS), integer() % 3, address(), integer()); break;
    case 28: psa_pairs_set_complex(handle(PAIRS), flags[0]), psa_pairs_set_host(handle(PAIRS), flags[1], 100 * (int64_t)byte()); break;
    case 29: psa_pairs_set_list(handle(PAIRS), integer() % 4, n, flags); break;
    case 30: psa_pairs_screen(handle(PAIRS), handle(PLAN), handle(GREEN), real(), &number, host); break;
    case 31: psa_pairs_set_progress(handle(PAIRS), flags[0] ? stop_at_once : NULL, flags[1] ? host : NULL); break;
    case 32: psa_event_create(context, slot(EVENT)), psa_event_destroy(handle(EVENT)), psa_event_wait(handle(EVENT)); break;
    case 33: psa_exchange_stress(handle(PLAN), handle(GREEN), handle(PAIRS), host); break;
    case 34: psa_pairs_add_kpoint(handle(PAIRS), integer() % 3, (double[]){real(), 0, real()}, real(), integer() % 100, address(), flags[1] ? address() : 0, integer() * (flags[0] != 0), NULL); break;
    case 35: psa_pairs_add_waves(handle(PAIRS), integer() % 3, (double[]){0, real(), 0}, real(), 2, (int64_t[]){flags[0], -flags[1], 0, 0, 0, integer()}, integer() % 100, address(), address(), integer(), NULL); break;
    case 36: psa_pairs_set_spinors(handle(PAIRS), flags[0]), psa_pairs_set_mesh_only(handle(PAIRS), flags[1]); break;
    case 37: psa_waves_to_grids(handle(PLAN), 1, flags, integer(), integer(), real(), address(), integer(), address()); break;
    case 38: psa_waves_from_grids(handle(PLAN), 1, n, flags[0], integer(), real(), address(), address(), integer()); break;
    case 39: psa_green_create_from_spectrum(handle(PLAN), host, byte(), real(), slot(GREEN)); break;
    case 40: psa_green_set_spectrum(handle(GREEN), host, byte()); break;
    default: psa_exchange(handle(PLAN), handle(GREEN), handle(PAIRS), host);
    }
    // clang-format on
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = data;
    end = data + size;
    setenv("PSA_OPTIONS", "poison=1,cache=0,threads=1", 1);
    if (psa_context_create("cpu", NULL, &context) != PSA_OK ||
        psa_memory_allocate(context, (int64_t)8 * ARENA, "", &arena) != PSA_OK)
        abort();
    psa_memory_set(context, arena, 63, (int64_t)8 * ARENA);
    for (int s = 0; s < SLOTS; s++) { /* a working start, so that short inputs go far */
        handles[OPTIONS][s] = handles[EVENT][s] = NULL;
        psa_plan_create(context, (int64_t[]){4, 3, 2}, (int64_t[]){s, 1, s}, NULL,
                        (psa_plan **)&handles[PLAN][s]);
        psa_green_create(handles[PLAN][s], (double[]){1, 1, 1}, NULL,
                         (psa_green **)&handles[GREEN][s]);
        psa_pairs_create((psa_pairs **)&handles[PAIRS][s]);
    }
    while (input < end)
        make_call();
    for (int s = 0; s < SLOTS; s++) {
        psa_options_destroy(handles[OPTIONS][s]);
        psa_pairs_destroy(handles[PAIRS][s]);
    }
    if (psa_context_destroy(context) != PSA_OK)
        abort();
    return 0;
}
