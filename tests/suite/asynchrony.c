/* Events, callbacks, progress and the profile. */
#include <sched.h>

#include "reference.h"

struct observation {
    const double *watched;
    double seen;
    int *calls, order;
    int64_t status;
};

static void observe(int64_t status, void *data)
{
    struct observation *o = data;
    o->seen = *o->watched;
    o->order = (*o->calls)++;
    o->status = status;
}

CASE(QUICK, events_and_callbacks_follow_the_queue)
{
    enum { ROUNDS = 5 };
    const struct solver s = random_solver(small_grid(1), "");
    const double *rho = random_array(s.points), *expected = reference_solve(&s, rho, false);
    const psa_address source = on_device(rho, s.points), grid = device_array(s.points);
    double *landed = NULL;
    OK(psa_memory_allocate_pinned(context, (int64_t)8 * (ROUNDS + 3), "test", (void **)&landed));
    memset(landed, 0, (size_t)8 * (ROUNDS + 3));
    static struct observation seen[ROUNDS];
    static int calls;
    for (int64_t k = 0; k < ROUNDS + 3; k++) {
        psa_event *event = NULL;
        int64_t is_done = 0;
        OK(psa_solve(s.plan, s.green, source, grid, NULL));
        OK(psa_memory_download_async(context, landed + k, grid + 8 * k, 8));
        if (k < ROUNDS) {
            seen[k] = (struct observation){landed + k, .calls = &calls, .status = -1};
            OK(psa_context_callback(context, observe, &seen[k]));
            continue;
        }
        OK(psa_event_create(context, &event));
        if (k == ROUNDS)
            OK(psa_event_wait(event));
        for (; !is_done; sched_yield())
            OK(k == ROUNDS + 2 ? psa_context_query(context, &is_done)
                               : psa_event_query(event, &is_done));
        NEAR(landed[k], expected[k], 1e-10);
        OK(psa_event_destroy(event));
    }
    OK(psa_context_synchronize(context));
    for (int k = 0; k < ROUNDS; k++) {
        EXPECT(seen[k].order == k && seen[k].status == PSA_OK);
        NEAR(seen[k].seen, expected[k], 1e-10);
    }
    int64_t is_done = 0;
    OK(psa_context_query(context, &is_done));
    EXPECT(is_done == 1);
    OK(psa_memory_free_pinned(context, landed));
}

struct progress {
    int64_t done, total, calls, stop_after;
    bool went_back;
};

static int64_t follow(int64_t done, int64_t total, void *data)
{
    struct progress *p = data;
    p->went_back |= done < p->done;
    p->done = done;
    p->total = total;
    return ++p->calls == p->stop_after;
}

CASE(QUICK, exchange_reports_progress_and_can_be_cancelled)
{
    const struct solver s = random_solver(small_grid(3), "");
    struct orbitals set = random_orbitals(&s, 25, false);
    const double expected = reference_exchange(&s, &set, NULL, 1, false, NULL);
    for (int on_host = 0; on_host < 2; on_host++) {
        psa_pairs *pairs = new_pairs();
        OK(psa_pairs_set_orbitals(pairs, PSA_LEFT, 25,
                                  on_host ? (psa_address)(intptr_t)set.values
                                          : on_device(set.values, 25 * s.points),
                                  0, set.occupations));
        OK(psa_pairs_set_host(pairs, on_host, 8 * s.points * 16));
        struct progress p = {.stop_after = 3};
        double energy = 7;
        OK(psa_pairs_set_progress(pairs, follow, &p));
        FAILS(psa_exchange(s.plan, s.green, pairs, &energy), PSA_ERROR_CANCELLED, "of 325 pairs");
        EXPECT(p.calls == 3 && p.done > 0 && p.done < 325 && energy == 7);
        p = (struct progress){.stop_after = -1};
        OK(psa_exchange(s.plan, s.green, pairs, &energy));
        EXPECT(p.calls > 5 && p.done == 325 && p.total == 325 && !p.went_back);
        NEAR(energy, expected, 10 * ROUNDING);
    }
}

CASE(QUICK, profile_counts_calls_and_memory)
{
    psa_context *own = new_context("profile=1");
    const struct grid grid = small_grid(3);
    psa_plan *plan = NULL;
    psa_green *green = NULL;
    psa_address rho = 0;
    OK(psa_plan_create(own, grid.n, grid.periodic, NULL, &plan));
    OK(psa_green_create(plan, spacing, NULL, &green));
    OK(psa_memory_allocate(own, 1 << 20, "test", &rho));
    OK(psa_memory_set(own, rho, 0, 1 << 20));
    OK(psa_profile_reset(own));
    for (int k = 0; k < 1500; k++) /* more spans than are held between waits */
        OK(psa_solve(plan, green, rho, rho, NULL));
    char name[32] = "";
    int64_t calls = 0, peak = 0, index = 0;
    double seconds = 0, of_passes = 0;
    while (strcmp(name, "solve") != 0) { /* the passes end first, so they come first */
        of_passes += name[0] == 'x' || name[0] == 'c' ? seconds : 0;
        OK(psa_profile_get(own, index++, name, sizeof name, &calls, &seconds, &peak));
        EXPECT(calls == 1500 && seconds > 0 && peak == live_bytes(own, NULL));
    }
    EXPECT(of_passes <= 1.001 * seconds);
    OK(psa_profile_get(own, index, name, sizeof name, &calls, &seconds, &peak));
    EXPECT(name[0] == '\0');
    REFUSED(psa_profile_reset(context), "profile=1");
}
