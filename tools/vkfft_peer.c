/* One solve by VkFFT's zero-padded convolution, beside psa_solve. Not built by make:
 *
 *     cc -O2 -D_GNU_SOURCE -Iinclude -I$VKFFT -I$CUDA/include tools/vkfft_peer.c tools/workload.c \
 *        tools/bench_grids.c tools/tool.c -lpsolveraccel -lcuda -lcudart -lnvrtc -lm
 *     ./a.out GRID...
 *
 * VkFFT is timed in place on its own padded array, with no copy in or out: as one fused
 * convolution, and as two transforms with a product between them. */
#define VKFFT_BACKEND 1
#include <vkFFT.h>

#include "bench.h"

struct peer {
    const struct workload *workload;
    VkFFTApplication application;
    psa_address array, green;
    int64_t count;
    bool is_fused;
};

static void check(int code)
{
    if (code != 0)
        die(EXIT_FAILURE, "VkFFT or CUDA gave error %d", code);
}

static void convolve(struct peer *peer)
{
    check(VkFFTAppend(&peer->application, -1, &(VkFFTLaunchParams){0}));
    if (peer->is_fused)
        return;
    must(psa_stage_pre(peer->workload->context, 2 * peer->count, 1, peer->array, peer->green,
                       peer->array));
    check(VkFFTAppend(&peer->application, 1, &(VkFFTLaunchParams){0}));
}

static void run_peer(void *state)
{
    struct peer *peer = state;
    for (int64_t i = 0; i < peer->workload->orbitals; i++)
        convolve(peer);
}

/* With the inverse transform's factor: as complex numbers, or as a factor for each part. */
static psa_address upload_green(const struct workload *w, psa_green *green, int64_t count,
                                bool is_complex)
{
    const psa_address address = device_doubles(w->context, 2 * count, "peer");
    double *values = must_allocate(2 * count, sizeof *values);
    must(psa_green_download(green, values, count));
    for (int64_t k = count - 1; k >= 0; k--) {
        values[2 * k] = values[k] / (double)(w->padded[0] * w->padded[1] * w->padded[2]);
        values[2 * k + 1] = is_complex ? 0 : values[2 * k];
    }
    must(psa_memory_upload(w->context, address, values, 16 * count));
    free(values);
    return address;
}

static double error_of(struct peer *peer, const struct solver *solver)
{
    const struct workload *w = peer->workload;
    const int64_t lengths[2] = {w->padded[0] / 2 * 2 + 2, w->padded[1]};
    const psa_address ours = w->gradients, theirs = ours + 8 * w->points,
                      sums = theirs + 8 * w->points;
    double squares[2];
    must(psa_memory_copy_box(w->context, w->grid.n, peer->array, lengths, w->phi, w->grid.n));
    convolve(peer);
    must(psa_memory_copy_box(w->context, w->grid.n, theirs, w->grid.n, peer->array, lengths));
    must(psa_solve(solver->plan, solver->green, w->phi, ours, NULL));
    must(psa_stage_combine(w->context, w->points, 1, theirs, -1, ours, theirs));
    must(psa_stage_reduce(w->context, w->points, ours, ours, sums));
    must(psa_stage_reduce(w->context, w->points, theirs, theirs, sums + 8));
    must(psa_memory_download(w->context, squares, sums, sizeof squares));
    return sqrt(squares[1] / squares[0]);
}

static void compare(struct workload *w, bool is_fused)
{
    struct solver solver;
    open_workload(w);
    must(open_solver(&solver, w, ""));
    const int64_t count = (w->padded[0] / 2 + 1) * w->padded[1] * w->padded[2];
    struct peer peer = {w, .array = device_doubles(w->context, 2 * count, "peer"),
                        .green = upload_green(w, solver.green, count, is_fused), .count = count,
                        .is_fused = is_fused};
    const int64_t queue = context_int(w->context, "stream");
    uint64_t bytes = 16 * (uint64_t)count;
    CUdevice device = (CUdevice)context_int(w->context, "device");
    check(cudaSetDevice(device));
    must(psa_memory_set(w->context, peer.array, 0, 16 * count));
    VkFFTConfiguration config = {.FFTdim = 3,
                                 .device = &device,
                                 .doublePrecision = 1,
                                 .performR2C = 1,
                                 .performConvolution = is_fused,
                                 .stream = (cudaStream_t *)&queue,
                                 .num_streams = 1,
                                 .buffer = (void **)&peer.array,
                                 .bufferSize = &bytes,
                                 .kernel = (void **)&peer.green,
                                 .kernelSize = &bytes};
    for (int a = 0; a < 3; a++) {
        config.size[a] = config.fft_zeropad_right[a] = (uint64_t)w->padded[a];
        config.fft_zeropad_left[a] = (uint64_t)w->grid.n[a];
        config.performZeropadding[a] = !w->grid.periodic[a];
    }
    check(initializeVkFFT(&peer.application, config));
    const double error = error_of(&peer, &solver),
                 theirs = median_time(w, run_peer, &peer) / (double)w->orbitals;
    printf("%-14s VkFFT %d, %s: %7.1f us; psa_solve %7.1f us; difference %.0e\n", w->grid.name,
           VkFFTGetVersion(), is_fused ? "fused" : "plain", 1e6 * theirs, 1e6 * time_solve(&solver),
           error);
    deleteVkFFT(&peer.application);
}

int main(int argc, char **argv)
{
    const struct arguments arguments = {
        .backend = "cuda", .variants = {""}, .orbitals = 16, .repeats = 3};
    for (int a = 2; a < 2 * argc; a++) {
        struct workload w = {&arguments, parse_grid(argv[a / 2]),
                             .context = open_context(&arguments, "")};
        compare(&w, a % 2 == 0);
        must(psa_context_destroy(w.context));
    }
    return EXIT_SUCCESS;
}
