/* libpsolveraccel: Poisson solves and exact exchange by FFT, on GPUs and CPUs.
 * SPDX-License-Identifier: BSD-3-Clause
 *
 * Conventions (docs/conventions.md and docs/equations.md have the details)
 *
 *   Units      Atomic. laplacian(V) = -4 pi rho, so V(r) = integral of rho(r') / |r - r'|.
 *   Grid       n[0] x n[1] x n[2] doubles, x fastest, holding values at the points: no volume
 *              element is folded in. dV is the cell's volume over the number of points.
 *   Complex    Real and imaginary parts alternate, as in C and Fortran.
 *   G = 0      Periodic: V has mean zero. Surface: -2 pi |y|. Wire: -2 ln r. Free: V -> 0.
 *   Addresses  A psa_address is a device address, to which any multiple of 8 bytes may be added.
 *              On the CPU backend it is a host address.
 *   Order      Calls on one context run in order. They queue their work and return; a call that
 *              copies a host array or hands over a result waits, and reports a late device error.
 *   Errors     Every call returns a status. The library never prints, exits or aborts.
 *   Threads    One thread at a time for a context and what was made from it.
 *   Text       Output text is cut to `size` bytes, the terminator included.
 *   Marks      Each pointer and address says whether the call reads it (in), overwrites it (out) or
 *              does both (inout), and where its data are: host or device. [n] is an array's length,
 *              in elements, or in bytes for void. An optional one may be NULL or 0. One that is
 *              kept is used after the call returns. Numbers, handles and const char * are inputs.
 */
#ifndef PSOLVERACCEL_H
#define PSOLVERACCEL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Raised whenever calls are added. A library serves every version up to its own. */
enum { PSA_INTERFACE_VERSION = 3 };

enum {
    PSA_OK = 0,
    PSA_ERROR_ARGUMENT = 1,      /* a bad argument; nothing was changed */
    PSA_ERROR_UNAVAILABLE = 2,   /* no such backend or device here, or these are the stubs */
    PSA_ERROR_MEMORY = 3,        /* out of memory, or over the plan's work space limit */
    PSA_ERROR_UNSUPPORTED = 4,   /* a valid request that this backend or route cannot serve */
    PSA_ERROR_DEVICE = 5,        /* the device or its driver failed */
    PSA_ERROR_COMPILE = 6,       /* a kernel did not compile; the message has the log */
    PSA_ERROR_VERSION = 7,       /* the library is older than the caller's header */
    PSA_ERROR_NOT_CONVERGED = 8, /* an iteration stopped short of its tolerance */
    PSA_ERROR_CANCELLED = 9      /* the host's progress function asked to stop */
};

/* The two sets of orbitals in an exchange. */
enum { PSA_LEFT = 0, PSA_RIGHT = 1 };

typedef int64_t psa_address;
typedef struct psa_options psa_options;
typedef struct psa_context psa_context;
typedef struct psa_plan psa_plan;
typedef struct psa_green psa_green;
typedef struct psa_pairs psa_pairs;
typedef struct psa_event psa_event;
typedef struct psa_communicator psa_communicator;

typedef void psa_callback_fn(int64_t status, void *data);
typedef int64_t psa_progress_fn(int64_t done, int64_t total, void *data);
typedef int64_t psa_supplier_fn(const double *shift, double *values, void *data);
typedef int64_t psa_swap_fn(int64_t to, const void *out, int64_t out_bytes, int64_t from, void *in,
                            int64_t in_bytes, void *data);
typedef int64_t psa_start_fn(int64_t channel, int64_t to, const void *out, int64_t out_bytes,
                             int64_t from, void *in, int64_t in_bytes, void *data);
typedef int64_t psa_test_fn(int64_t channel, void *data);

/* ---- The library ---- */

/* PSA_OK if the linked library (or stubs) serves `version`: pass PSA_INTERFACE_VERSION. */
int psa_interface_check(int64_t version);

/* The release, such as "1.0.0". */
int psa_version(char *text /* out host[size] */, int64_t size);

/* Why the last failing call of this thread failed. */
int psa_error_message(char *text /* out host[size] */, int64_t size);

/* For a layer above this one: makes `message` this thread's, and returns `status`. */
int psa_error_report(int64_t status, const char *message);

/* ---- Options: named settings, listed in docs/options.md ----
 * Wherever a call takes options, NULL means the defaults, and it keeps no reference to them. */

int psa_options_create(psa_options **options /* out host */);
int psa_options_destroy(psa_options *options);
int psa_options_set_int(psa_options *options, const char *name, int64_t value);
int psa_options_set_real(psa_options *options, const char *name, double value);
int psa_options_set_text(psa_options *options, const char *name, const char *value);

/* Sets "name=value,name=value": all of them, or none. */
int psa_options_parse(psa_options *options, const char *settings);

/* Describes option `index`, from 0. `field` is "name", "owner", "default", "range" or
 * "description". The text is empty after the last option. Since 1.1. */
int psa_options_describe(int64_t index, const char *field, char *text /* out host[size] */,
                         int64_t size);

/* ---- Contexts: one device and one in-order queue ----
 * `backend` is "cpu", "cuda", "hip", "opencl", "gpu" (any GPU, else fail), or "auto", "" or NULL
 * (what PSA_BACKEND names, else the best present), in any letter case. */

/* The devices that the option "device" can name; an error, with the reason, if there is none. */
int psa_device_count(const char *backend, const psa_options *options,
                     int64_t *count /* out host */);

int psa_context_create(const char *backend, const psa_options *options,
                       psa_context **context /* out host */);

/* Waits, then frees the context with its plans and memory. Every _destroy accepts NULL. */
int psa_context_destroy(psa_context *context);

int psa_context_synchronize(psa_context *context);

/* "device", "threads", "stream", "free_bytes", "total_bytes", "memory_share" (this rank's part of
 * that total), and 0 or 1 for "is_gpu", "host_addresses" (the CPU can use device addresses),
 * "pinned_addresses" (pinned pointers are device addresses too) and "foreign_addresses" (memory
 * from another allocator is accepted). */
int psa_context_get_int(psa_context *context, const char *name, int64_t *value /* out host */);

/* "backend", "device_name", "runtime" (the vendor's versions), "family" (the tuning defaults).
 * From release 1.2 on, "tolerance_choice": as psa_pairs_get_choice, for the deferred stages that
 * last ran under a tolerance. */
int psa_context_get_text(psa_context *context, const char *name, char *text /* out host[size] */,
                         int64_t size);

/* Between these, the context's device is the calling thread's current one, as a GPU-aware MPI needs
 * it to be. They may nest. Since 1.1. */
int psa_context_enter(psa_context *context);
int psa_context_leave(psa_context *context);

/* ---- Staying asynchronous ---- */

/* Sets *is_done to 1 if the queue is empty, and to 0 if not. It does not wait. */
int psa_context_query(psa_context *context, int64_t *is_done /* out host */);

/* Has callback(status, data) called on a thread of the library's, once the work queued so far is
 * done or has failed. Callbacks run in order, and must not use the context.
 * psa_context_synchronize and psa_context_destroy wait for them. */
int psa_context_callback(psa_context *context, psa_callback_fn *callback,
                         void *data /* in host kept */);

/* An event stands for the work that was queued before it was made. It ends with its context. */
int psa_event_create(psa_context *context, psa_event **event /* out host */);
int psa_event_query(psa_event *event, int64_t *is_done /* out host */);
int psa_event_wait(psa_event *event);
int psa_event_destroy(psa_event *event);

/* ---- Profile: for a context made with the option profile=1, or under PSA_TRACE ---- */

/* Waits, and gives stage or pass `index`, from 0: its name, its calls, their time on the device,
 * and the most bytes that the context held during one. The name is empty after the last. */
int psa_profile_get(psa_context *context, int64_t index, char *text /* out host[size] */,
                    int64_t size, int64_t *calls /* out host */, double *seconds /* out host */,
                    int64_t *peak_bytes /* out host */);
int psa_profile_reset(psa_context *context);

/* ---- Memory. Sizes are in bytes. ---- */

/* The contents are undefined. No bytes give the address 0, which may be freed. */
int psa_memory_allocate(psa_context *context, int64_t bytes, const char *label,
                        psa_address *address /* out host */);

/* Frees once queued work is done. */
int psa_memory_free(psa_context *context, psa_address address /* in device */);

/* Host memory that the device copies to and from at full speed. */
int psa_memory_allocate_pinned(psa_context *context, int64_t bytes, const char *label,
                               void **pointer /* out host */);
int psa_memory_free_pinned(psa_context *context, void *pointer /* in host kept */);

/* Sets every byte to `value`, from 0 to 255. */
int psa_memory_set(psa_context *context, psa_address to /* out device */, int64_t value,
                   int64_t bytes);

int psa_memory_upload(psa_context *context, psa_address to /* out device */,
                      const void *from /* in host[bytes] */, int64_t bytes);
int psa_memory_download(psa_context *context, void *to /* out host[bytes] */,
                        psa_address from /* in device */, int64_t bytes);

/* The same without the wait: the host array is in use until the next call that waits. Unless it is
 * pinned, these may wait all the same, as the vendors' copies do. */
int psa_memory_upload_async(psa_context *context, psa_address to /* out device */,
                            const void *from /* in host[bytes] kept */, int64_t bytes);
int psa_memory_download_async(psa_context *context, void *to /* out host[bytes] kept */,
                              psa_address from /* in device */, int64_t bytes);

/* Within the device. The ranges must not overlap. */
int psa_memory_copy(psa_context *context, psa_address to /* out device */,
                    psa_address from /* in device */, int64_t bytes);

/* Copies the corner of shape[3] doubles between two arrays, whose lengths along x and y are
 * to_lengths[2] and from_lengths[2]. */
int psa_memory_copy_box(psa_context *context, const int64_t *shape /* in host[3] */,
                        psa_address to /* out device */, const int64_t *to_lengths /* in host[2] */,
                        psa_address from /* in device */,
                        const int64_t *from_lengths /* in host[2] */);

/* Refuses a range that other calls would refuse, as `name`, and does nothing else. Since 1.1. */
int psa_memory_check(psa_context *context, const char *name, psa_address address /* in device */,
                     int64_t bytes);

/* Bytes held now and at most under a label, or under all for "" or NULL. The library's own labels
 * start with "psa:". */
int psa_memory_usage(psa_context *context, const char *label, int64_t *live /* out host */,
                     int64_t *peak /* out host */);

/* The labels used so far, from index 0; the empty text after the last. */
int psa_memory_label(psa_context *context, int64_t index, char *text /* out host[size] */,
                     int64_t size);

/* ---- Plans: one grid, its kernels and its work space ----
 * n[3] are the lengths. periodic[3] is 1 for a periodic axis and 0 for a free one. */

/* The first length from n on that runs at full speed on a periodic axis, on every backend. Any
 * other works too, at up to about three times the cost for a point. Since 1.1. */
int psa_next_fast_length(int64_t n, int64_t *length /* out host */);

/* What psa_plan_create would choose, with nothing allocated or compiled: the padded[3] lengths of
 * the transforms, and the bytes of work space for psa_solve. */
int psa_plan_estimate(psa_context *context, const int64_t *n /* in host[3] */,
                      const int64_t *periodic /* in host[3] */, const psa_options *options,
                      int64_t *padded /* out host[3] */, int64_t *bytes /* out host */);

int psa_plan_create(psa_context *context, const int64_t *n /* in host[3] */,
                    const int64_t *periodic /* in host[3] */, const psa_options *options,
                    psa_plan **plan /* out host */);

/* Frees the plan with its Green's functions. */
int psa_plan_destroy(psa_plan *plan);

/* Frees the work space, with whatever psa_stage_pad put there. The next use allocates it again. */
int psa_plan_release(psa_plan *plan);

/* Keeps the plan's tuning options beside the kernel cache, as the defaults of later plans for this
 * grid on this device. It is what psolver-accel tune does with the best that it finds. */
int psa_plan_keep_tuning(psa_plan *plan);

/* "n_x", "n_y", "n_z", "periodic_x" (y, z), "points", "padded_x", "padded_y", "padded_z",
 * "workspace_bytes" (held now), "workspace_limit", "solve_bytes" and "exchange_bytes" (the most
 * that a solve takes, and an exact exchange of one real set), "tile_left" and "tile_right" (the
 * real orbitals that an exchange takes at a time); and "planes", "part" and "parts", as in
 * psa_plan_create_part ("parts" is 0 for any other plan). */
int psa_plan_get_int(psa_plan *plan, const char *name, int64_t *value /* out host */);

/* "route": "fused", "vendor", "general" or "fftw". "precision": "double" or, since 1.1,
 * "mixed". "tuning": the tuning options that are set. */
int psa_plan_get_text(psa_plan *plan, const char *name, char *text /* out host[size] */,
                      int64_t size);

/* ---- Green's functions ----
 * With the density at the start of the padded grid and zeros after it, a solve is
 * V = inverse_DFT(M * DFT(rho)), where the inverse is normalised. In a periodic cell
 * M = 4 pi / G^2. The options choose another interaction, the G = 0 term and a shift. */

/* For an orthogonal grid with spacing[3]. */
int psa_green_create(psa_plan *plan, const double *spacing /* in host[3] */,
                     const psa_options *options, psa_green **green /* out host */);

/* For the lattice vectors a = cell[0..2], b = cell[3..5], c = cell[6..8]: point (i, j, k) is at
 * i a/n[0] + j b/n[1] + k c/n[2]. A free axis must be at right angles to the other two. */
int psa_green_create_cell(psa_plan *plan, const double *cell /* in host[9] */,
                          const psa_options *options, psa_green **green /* out host */);

/* Copies the host's M. With padded lengths L and H = L[0]/2 + 1, `count` is H L[1] L[2], and
 * M(kx, ky, kz) = values[kx + H (ky + L[1] kz)], in the usual FFT order. M(-k) is M(k): where the
 * array holds both, their mean is used. */
int psa_green_create_from_array(psa_plan *plan, const double *values /* in host[count] */,
                                int64_t count, double volume_element,
                                psa_green **green /* out host */);

/* Copies the host's M at every wave vector, with no symmetry assumed: `count` is L[0] L[1] L[2],
 * and M(kx, ky, kz) = values[kx + L[0] (ky + L[1] kz)]. Unless M(-k) is M(k), it needs complex data
 * and two sets, as a shift does. Since 1.1. */
int psa_green_create_from_spectrum(psa_plan *plan, const double *values /* in host[count] */,
                                   int64_t count, double volume_element,
                                   psa_green **green /* out host */);

/* Replaces those values in place. Since 1.1. */
int psa_green_set_spectrum(psa_green *green, const double *values /* in host[count] */,
                           int64_t count);

/* Lets such a function serve k-points. An exchange calls supplier(shift[3], values, data) on the
 * caller's thread for each k - q that it meets, for M(G + k - q) in the same layout. The values for
 * q - k must be those at -G. A result other than 0 ends the exchange with PSA_ERROR_CANCELLED. The
 * supplier must not use the context. NULL turns it off. Since 1.1. */
int psa_green_set_supplier(psa_green *green, psa_supplier_fn *supplier,
                           void *data /* in host kept */);

/* Rebuilds in place. A NULL cell keeps the cell; options that are not set keep their values.
 * Nothing is compiled, and nothing allocated unless the function loses a symmetry that it had. */
int psa_green_update(psa_green *green, const double *cell /* in host[9] optional */,
                     const psa_options *options);

/* Writes M in the layout of psa_green_create_from_array. */
int psa_green_download(psa_green *green, double *values /* out host[count] */, int64_t count);

/* What it was built with: "volume_element", the cell's "length_a" (b, c) and "cosine_bc" (ac, ab),
 * "alpha", "screening", "beta", "omega", "gamma", "exponent", "cutoff", "pair_cutoff",
 * "centred_cutoff", "extrapolation", "mesh_x" (y, z), "shift_x" (y, z) and "at_zero", which is M(0)
 * in a periodic cell. Of a host's array there are only the first and "array_sum", a weighted sum of
 * its values. What does not apply is 0. Since 1.1. */
int psa_green_get_real(const psa_green *green, const char *name, double *value /* out host */);

int psa_green_destroy(psa_green *green);

/* ---- Stages ----
 * Arrays hold `count` doubles. An output may be one of the inputs, but may not partly overlap. */

/* rho = c a b */
int psa_stage_pre(psa_context *context, int64_t count, double c, psa_address a /* in device */,
                  psa_address b /* in device */, psa_address rho /* out device */);

/* Copies a grid into the plan's work array; convolves it there; copies the result out. */
int psa_stage_pad(psa_plan *plan, psa_address rho /* in device */);
int psa_stage_convolve(psa_plan *plan, const psa_green *green);
int psa_stage_unpad(psa_plan *plan, psa_address potential /* out device */);

/* *sum = sum of rho potential, with no factor: one double on the device, overwritten. */
int psa_stage_reduce(psa_context *context, int64_t count, psa_address rho /* in device */,
                     psa_address potential /* in device */, psa_address sum /* out device */);

/* *total += weight *term: one double each, on the device. */
int psa_stage_accumulate(psa_context *context, double weight, psa_address term /* in device */,
                         psa_address total /* inout device */);

/* gradient += c potential orbital */
int psa_stage_post(psa_context *context, int64_t count, double c,
                   psa_address potential /* in device */, psa_address orbital /* in device */,
                   psa_address gradient /* inout device */);

/* result = a x + b y. If b is 0, y is not read and may be 0. */
int psa_stage_combine(psa_context *context, int64_t count, double a, psa_address x /* in device */,
                      double b, psa_address y /* in device optional */,
                      psa_address result /* out device */);

/* With is_on = 1, the calls above, and psa_solve with no energy, may be held back until any other
 * call is made on the context, this one too. Runs of pairs are then solved as psa_exchange does. In
 * between, the host must leave their arrays alone, on its own stream too. Their arguments are
 * checked at once; a later failure loses the device. Since 1.1. */
int psa_stage_defer(psa_context *context, int64_t is_on);

/* ---- Whole solves ---- */

/* Overwrites `potential`, which may be `rho` itself. Unless `energy` is NULL, waits and sets it to
 * (1/2) dV sum of rho V. */
int psa_solve(psa_plan *plan, const psa_green *green, psa_address rho /* in device */,
              psa_address potential /* out device */, double *energy /* out host optional */);

/* The same for complex grids; the energy is (1/2) dV sum of conj(rho) V. */
int psa_solve_complex(psa_plan *plan, const psa_green *green, psa_address rho /* in device */,
                      psa_address potential /* out device */,
                      double *energy /* out host optional */);

/* psa_solve for `count` grids that follow one another in host memory, through the pinned buffers of
 * psa_pairs_set_host. It waits. `potentials` may be `densities`, and energies[count] may be NULL.
 */
int psa_solve_batch(psa_plan *plan, const psa_green *green, int64_t count,
                    const double *densities /* in host[*] */, double *potentials /* out host[*] */,
                    double *energies /* out host[count] optional */);

/* Overwrites three grids, one after the other, with the Cartesian components of -grad V. */
int psa_field(psa_plan *plan, const psa_green *green, psa_address rho /* in device */,
              psa_address field /* out device */);

/* Waits, and sets stress[3 a + b] to (1 / volume) dE / d(strain_ab) of psa_solve's energy, with the
 * charge at each point held fixed. Only the periodic axes are strained: a slab has its in-plane
 * stress, and a wire that along it. */
int psa_stress(psa_plan *plan, const psa_green *green, psa_address rho /* in device */,
               double *stress /* out host[9] */);

/* Solves div(epsilon grad V) - ions V = -4 pi rho by conjugate gradients, and waits. `ions` is a
 * grid or 0; `green` is the Coulomb or a Yukawa function. The options are tolerance, max_iterations
 * and guess (1: start from `potential`). Each output may be NULL: `energy` is as in psa_solve, and
 * residuals[count] gets the relative residual after each iteration that it has room for. With
 * PSA_ERROR_NOT_CONVERGED, all outputs hold the last iterate. */
int psa_solve_solvent(psa_plan *plan, const psa_green *green, psa_address rho /* in device */,
                      psa_address epsilon /* in device */,
                      psa_address ions /* in device optional */,
                      psa_address potential /* inout device */, const psa_options *options,
                      double *energy /* out host optional */,
                      int64_t *iterations /* out host optional */,
                      double *residuals /* out host[count] optional */, int64_t count);

/* ---- A solve that several processes share ----
 * libpsolveraccel-mpi is built on these. Each process transforms some z planes along x, and then
 * convolves some of the W = padded_x / 2 + 1 columns of kx along y and z: part p has those from
 * W p / parts, rounded down, to the next part's first. Spectra are complex. */

/* A plan for the three calls below alone. Its Green's functions hold only its own columns. */
int psa_plan_create_part(psa_context *context, const int64_t *n /* in host[3] */,
                         const int64_t *periodic /* in host[3] */, int64_t planes, int64_t part,
                         int64_t parts, const psa_options *options, psa_plan **plan /* out host */);

/* From this part's planes to `spectrum`: for each part in turn, [plane][y][that part's column]. */
int psa_stage_rows_forward(psa_plan *plan, psa_address rho /* in device */,
                           psa_address spectrum /* out device */);

/* In place, on [z][y][column] for all planes and this part's columns. */
int psa_stage_columns(psa_plan *plan, const psa_green *green,
                      psa_address spectrum /* inout device */);

/* The way back. Unless `energy` is NULL, waits and sets it to these planes' share of the energy. */
int psa_stage_rows_inverse(psa_plan *plan, const psa_green *green,
                           psa_address spectrum /* in device */, psa_address rho /* in device */,
                           psa_address potential /* out device */,
                           double *energy /* out host optional */);

/* ---- Exact exchange ----
 * V_ij is the potential of phi_i conj(phi_j), and (ij|ij) = dV sum of conj(phi_i) phi_j V_ij.
 *
 *   one set    E = -(s/2) sum over all i, j of f_i f_j (ij|ij)
 *   two sets   E = -s sum over left i and right j of f_i f_j (ij|ij)
 *   gradients  g_i += -s sum over j of f_j V_ij phi_j, and likewise for the right set
 *
 * So g_i gains the Fock operator applied to phi_i, and dE/dphi_i(r) = 2 f_i g_i(r) dV.
 * Make one call for each spin with s = 1, or one call with s = 1/2 and occupations up to 2. */

/* The descriptor starts with no orbitals, no gradients, real values and s = 1. */
int psa_pairs_create(psa_pairs **pairs /* out host */);
int psa_pairs_destroy(psa_pairs *pairs);

/* Orbital i of `side` starts at element i * leading of `orbitals`. A leading dimension of 0 is the
 * grid's size; NULL occupations[count] are all 1. Setting PSA_RIGHT makes it two sets. */
int psa_pairs_set_orbitals(psa_pairs *pairs, int64_t side, int64_t count,
                           psa_address orbitals /* in device kept */, int64_t leading,
                           const double *occupations /* in host[count] optional */);

/* Gradients are added to, and must not overlap the orbitals. The address 0 asks for none. */
int psa_pairs_set_gradients(psa_pairs *pairs, int64_t side,
                            psa_address gradients /* inout device optional kept */,
                            int64_t leading);

/* s above: the spin factor times the functional's fraction of exact exchange. */
int psa_pairs_set_scale(psa_pairs *pairs, double scale);

/* 1: orbitals and gradients are complex, and leading dimensions count complex elements. */
int psa_pairs_set_complex(psa_pairs *pairs, int64_t is_complex);

/* 1: each orbital is two complex components, one after the other, and the leading dimension is that
 * of a component. Pair densities are summed over them. Since 1.1. */
int psa_pairs_set_spinors(psa_pairs *pairs, int64_t has_spinors);

/* Solves only the pairs (left[p], right[p]), counted from 0. With one set, (i, j) and (j, i) are
 * the same pair; one named twice is solved once. A count of -1 brings back all pairs. */
int psa_pairs_set_list(psa_pairs *pairs, int64_t count, const int64_t *left /* in host[count] */,
                       const int64_t *right /* in host[count] */);

/* Waits, and replaces the list by the pairs whose (ij|ij) may reach `threshold` with the orbitals
 * as they are now. Gives the number of pairs left out, and a strict bound on the error in E. */
int psa_pairs_screen(psa_pairs *pairs, psa_plan *plan, const psa_green *green, double threshold,
                     int64_t *skipped /* out host */, double *bound /* out host */);

/* Also adds E to this double on the device, which needs no wait. The address 0 turns it off. */
int psa_pairs_set_device_energy(psa_pairs *pairs,
                                psa_address total /* inout device optional kept */);

/* With is_on_host = 1, the addresses of orbitals and gradients are those of host arrays. They are
 * streamed through at most `limit` bytes of the device, besides the plan's work space (0: a quarter
 * of this rank's share of the device), and psa_exchange waits. */
int psa_pairs_set_host(psa_pairs *pairs, int64_t is_on_host, int64_t limit);

/* Has psa_exchange call progress(pairs done, all pairs, data) on the caller's thread as the work
 * goes on, and so wait. A result other than 0 ends it with PSA_ERROR_CANCELLED, and the gradients
 * hold a part of their sum. Of the context, only copies and events may be used. NULL turns it off.
 */
int psa_pairs_set_progress(psa_pairs *pairs, psa_progress_fn *progress,
                           void *data /* in host kept */);

/* Runs the pair loop. Unless `energy` is NULL, waits at the end and sets it to E. */
int psa_exchange(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                 double *energy /* out host optional */);

/* As psa_stress, for E. It leaves the gradients alone. Like E with no gradients, it needs only the
 * forward transforms. */
int psa_exchange_stress(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                        double *stress /* out host[9] */);

/* 1: each exchange finds the stress too, and so waits. Since 1.2. */
int psa_pairs_set_stress(psa_pairs *pairs, int64_t is_wanted);

/* That stress, of the last exchange. Since 1.2. */
int psa_pairs_get_stress(const psa_pairs *pairs, double *stress /* out host[9] */);

/* psa_communicator_exchange over a transport that waits, or psa_communicator_exchange_stress in its
 * place unless `stress` is NULL. swap(to, out, out_bytes, from, in, in_bytes, data) must send to
 * one process while it receives from another, in host memory, and return 0. Since 1.1. */
int psa_exchange_shared(psa_plan *plan, const psa_green *green, const psa_pairs *pairs,
                        int64_t rank, int64_t ranks, psa_swap_fn *swap,
                        void *data /* in host kept */, double *energy /* out host optional */,
                        double *stress /* out host[9] optional */);

/* ---- Exchange to a tolerance ----
 * psa_exchange then takes what the tolerance allows of mixed precision, a smaller grid, short
 * padding, and leaving out the pairs of localised orbitals that hardly overlap. It measures the
 * error as it chooses, and waits. The stress follows it too. docs/tolerance.md says what to ask
 * for. */

/* The relative error, in the 2-norm over all gradients, that the host accepts. 0 is the exact loop.
 * Until this is called, the plan's option exchange_tolerance holds. Since 1.1. */
int psa_pairs_set_tolerance(psa_pairs *pairs, double tolerance);

/* 1: the orbitals are localised as they are, and are not mixed. Since 1.1. */
int psa_pairs_set_localised(psa_pairs *pairs, int64_t are_localised);

/* 1: when the plan's kept local orbitals no longer serve, the search for new ones starts from them.
 * Since 1.1. */
int psa_pairs_set_warm_start(psa_pairs *pairs, int64_t is_on);

/* Of the last exchange under a tolerance: its estimated error, the share of the exact loop's work
 * that it did, and why it ran the exact loop, which is the empty text if it did not. Since 1.1. */
int psa_pairs_get_report(const psa_pairs *pairs, double *error /* out host */,
                         double *share /* out host */, char *text /* out host[size] */,
                         int64_t size);

/* What that exchange chose, in words; the empty text if there was none. Since 1.2. */
int psa_pairs_get_choice(const psa_pairs *pairs, char *text /* out host[size] */, int64_t size);

/* ---- k-points and plane waves ----
 * A side of the descriptor may be a list of k-points, in reciprocal lattice vectors. Its orbitals
 * are then the periodic parts u, numbered through the list, and each f above is the occupation
 * times its k-point's weight. A pair at k and q has M(G + k - q), so `green` must have no shift of
 * its own. With two sets, the right one is the mesh, and the left may lie anywhere; so may a point
 * of weight 0. Weights that add up to a whole zone must fill the mesh evenly. Numbers that were
 * printed with six digits count as what they were rounded from. docs/plane-waves.md has the
 * recipes.
 *
 * Coefficients c are complex, and stand for u(r) = sum of c(G) exp(i G r) / sqrt(volume). G is
 * given by its Miller indices: miller[3 w + a] is that of wave w along axis a. Real orbitals list
 * only one of G and -G. A leading dimension counts complex elements, and 0 is the number of waves.
 */

/* Adds a k-point whose orbitals are grids. The rest is as in psa_pairs_set_orbitals, which empties
 * the list again, and in psa_pairs_set_gradients. Since 1.1. */
int psa_pairs_add_kpoint(psa_pairs *pairs, int64_t side, const double *k /* in host[3] */,
                         double weight, int64_t count, psa_address orbitals /* in device kept */,
                         psa_address gradients /* inout device optional kept */, int64_t leading,
                         const double *occupations /* in host[count] optional */);

/* Adds one whose orbitals and gradients are coefficients. Their grids are made on the device,
 * within the limit of psa_pairs_set_host, which also says where the coefficients are. Since 1.1. */
int psa_pairs_add_waves(psa_pairs *pairs, int64_t side, const double *k /* in host[3] */,
                        double weight, int64_t waves, const int64_t *miller /* in host[*] */,
                        int64_t count, psa_address coefficients /* in device kept */,
                        psa_address gradients /* inout device optional kept */, int64_t leading,
                        const double *occupations /* in host[count] optional */);

/* Adds some of a k-point's waves, of all its bands. The slices that have one `label`, on any ranks,
 * together hold each wave once, and agree in k, weight, count and occupations. A list numbers the
 * bands in the order in which the labels first come. Since 1.2. */
int psa_pairs_add_slice(psa_pairs *pairs, int64_t side, int64_t label,
                        const double *k /* in host[3] */, double weight, int64_t waves,
                        const int64_t *miller /* in host[*] */, int64_t count,
                        psa_address coefficients /* in device kept */,
                        psa_address gradients /* inout device optional kept */, int64_t leading,
                        const double *occupations /* in host[count] optional */);

/* Says that the k-points are the irreducible ones, as coefficients, each with the weight of its
 * whole star. Operation n takes the position x, in lattice vectors, to W x + t, where W(a, b) is
 * rotations[9 n + 3 a + b] and t(a) is translations[3 n + a]. With has_time_reversal = 1, each also
 * holds with time reversed. Otherwise `reversals` has a 1 for each that holds only so. `leeway` is
 * how far, in its norm, an eigensolver may have left a band from its symmetry: the gradients may
 * then be off by as much. 0 allows only rounding. A count of 0 turns symmetry off. Since 1.2. */
int psa_pairs_set_symmetry(psa_pairs *pairs, int64_t count,
                           const int64_t *rotations /* in host[*] */,
                           const double *translations /* in host[*] */, int64_t has_time_reversal,
                           double leeway, const int64_t *reversals /* in host[count] optional */);

/* Of the last exchange: the blocks (k, q) that it solved, those of the whole mesh, and what kept it
 * from saving more, if anything did. A block of which some bands were solved counts in part. Both
 * numbers are 0 if it used no symmetry. Since 1.2. */
int psa_pairs_get_savings(const psa_pairs *pairs, int64_t *solved /* out host */,
                          int64_t *all /* out host */, char *text /* out host[size] */,
                          int64_t size);

/* 1: solves only the pairs whose k - q is a step of the Green's function's mesh, for a q mesh that
 * is coarser than the k mesh. Since 1.1. */
int psa_pairs_set_mesh_only(psa_pairs *pairs, int64_t is_mesh_only);

/* Overwrites `count` grids, one after the other, with scale times the sum of c(G) exp(i G r). They
 * are real, from half a sphere, unless is_complex is 1. Since 1.1. */
int psa_waves_to_grids(psa_plan *plan, int64_t waves, const int64_t *miller /* in host[*] */,
                       int64_t is_complex, int64_t count, double scale,
                       psa_address coefficients /* in device */, int64_t leading,
                       psa_address grids /* out device */);

/* Adds to each c(G) scale times the mean of grid(r) exp(-i G r). Since 1.1. */
int psa_waves_from_grids(psa_plan *plan, int64_t waves, const int64_t *miller /* in host[*] */,
                         int64_t is_complex, int64_t count, double scale,
                         psa_address grids /* in device */,
                         psa_address coefficients /* inout device */, int64_t leading);

/* ---- Compensation charges ----
 * For PAW and ultrasoft potentials, in a periodic cell. With K = G + k - q, each atom at R adds
 *     sum over c, i and j of moments(c, i, j) P(i) conj(P'(j)) (-i)^l t(|K|) Y(K) exp(-i K R)
 * to the transform of the density of two orbitals, whose projections are P and P'. A channel c is a
 * radial shape t of degree l, with one of its 2 l + 1 real harmonics Y. Those go from m = -l to l,
 * as y, z, x do, and as xy, yz, 3z^2 - r^2, xz, x^2 - y^2. docs/charges.md has the rest. */

/* Describes a species, from 0 to 255. Its projectors come in shells of 2 l + 1, with l up to 3, in
 * the order of the harmonics. Shape s has l up to 6, and tables[s length + n] is 4 pi times the
 * integral of r^2 j_l(K r) times that shape, at K = n step. With p projectors, moments[(c p + i) p
 * + j] is symmetric in i and j. All is copied. Since 1.2. */
int psa_pairs_set_species(psa_pairs *pairs, int64_t species, int64_t shells,
                          const int64_t *shell_degrees /* in host[shells] */, int64_t shapes,
                          const int64_t *shape_degrees /* in host[shapes] */, int64_t length,
                          double step, const double *tables /* in host[*] */,
                          const double *moments /* in host[*] */);

/* Atom a is of species[a], at positions[3 a] to [3 a + 2] in lattice vectors. The cell is needed
 * only with a Green's function of the host's own. A count of 0 turns the charges off. Since 1.2. */
int psa_pairs_set_atoms(psa_pairs *pairs, int64_t count,
                        const int64_t *species /* in host[count] */,
                        const double *positions /* in host[*] */,
                        const double *cell /* in host[9] optional */);

/* For the orbitals that were last given to that side: `length` projections for each component of
 * each, atom after atom, packed. They are those of the whole Bloch function, are real if the
 * orbitals are, and lie where the orbitals do. Each slice has them all. The gradients by them are
 * added to `gradients`. Since 1.2. */
int psa_pairs_set_projections(psa_pairs *pairs, int64_t side, int64_t length,
                              psa_address projections /* in device kept */,
                              psa_address gradients /* inout device optional kept */);

/* 1: each exchange finds the charges' forces too, and so waits. Since 1.2. */
int psa_pairs_set_forces(psa_pairs *pairs, int64_t is_wanted);

/* Those of the last exchange, for `count` atoms: minus the derivative of E by each one's Cartesian
 * position, with the projections held. The stress holds them too. Since 1.2. */
int psa_pairs_get_forces(const psa_pairs *pairs, int64_t count, double *forces /* out host[*] */);

/* ---- Communicators ----
 * A communicator lets several processes share an exchange or a solve, over any transport. A host
 * that has MPI needs none of this: psolveraccel_mpi.h is built on it, and says what the ranks'
 * arguments must have in common. The calls after psa_communicator_get_int are collective, and wait.
 * An error on any rank is returned on all, with that rank's message. */

/* start(channel, to, out, out_bytes, from, in, in_bytes, data) begins to send to one rank and to
 * receive from another, and returns 0, or another number if it fails. test(channel, data) must not
 * wait, and returns 1 once both are done, 0 before, or -1 for a failure. Channels are numbered from
 * 0 to below 8. Each has one swap at a time, and a message is received on the channel that it was
 * sent on. Either size may be 0. Both functions run on the caller's thread, perhaps within an
 * OpenMP region. If `test` is NULL, `start` must wait until the swap is done. Since 1.2. */
int psa_communicator_create(int64_t rank, int64_t ranks, psa_start_fn *start, psa_test_fn *test,
                            void *data /* in host kept */,
                            psa_communicator **communicator /* out host */);
int psa_communicator_destroy(psa_communicator *communicator);

/* Says that `start` takes this context's device addresses. Those of any other are staged through
 * pinned memory, and so are all if `context` is NULL, as they are at first. Since 1.2. */
int psa_communicator_set_direct(psa_communicator *communicator, const psa_context *context);

/* "rank", "ranks", and of this rank's last exchange or solve, its "bytes_sent" of orbitals,
 * gradients or spectra, the "pairs" that it solved, and "waited_ns", the nanoseconds in which it
 * waited for messages or moved them. Since 1.2. */
int psa_communicator_get_int(const psa_communicator *communicator, const char *name,
                             int64_t *value /* out host */);

/* Gives every rank the status and the message of the first rank whose `status` is not PSA_OK.
 * Since 1.2. */
int psa_communicator_agree(psa_communicator *communicator, int64_t status);

/* psa_exchange for the orbitals of all ranks. Unless NULL, `spins` has a number for each of this
 * rank's orbitals, left before right, and only equal ones form pairs. Since 1.2. */
int psa_communicator_exchange(psa_communicator *communicator, psa_plan *plan,
                              const psa_green *green, const psa_pairs *pairs,
                              const int64_t *spins /* in host[*] optional */,
                              double *energy /* out host optional */);

/* Likewise psa_exchange_stress. Since 1.2. */
int psa_communicator_exchange_stress(psa_communicator *communicator, psa_plan *plan,
                                     const psa_green *green, const psa_pairs *pairs,
                                     double *stress /* out host[9] */);

/* psa_plan_create_part for this rank, which has `planes` of the grid's z planes. Since 1.2. */
int psa_communicator_plan_create(psa_communicator *communicator, psa_context *context,
                                 const int64_t *n /* in host[3] */,
                                 const int64_t *periodic /* in host[3] */, int64_t planes,
                                 const psa_options *options, psa_plan **plan /* out host */);

/* psa_solve on this rank's planes. Unless NULL, `energy` gets the sum over all ranks. Since 1.2. */
int psa_communicator_solve(psa_communicator *communicator, psa_plan *plan, const psa_green *green,
                           psa_address rho /* in device */, psa_address potential /* out device */,
                           double *energy /* out host optional */);

#ifdef __cplusplus
}
#endif

#endif
