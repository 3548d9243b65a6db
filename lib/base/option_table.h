/* Every named option: X(name, owner, values, description). The order means nothing. psolver-accel
 * options and docs/options.md come from here. The values are one of
 *
 *     INTEGER(default, least, most)    BYTES(default, most)    SWITCH(default)
 *     REAL(default, least, most)       CHOICE(words), of which the first is the default
 *     TEXT                             PATH */
#ifndef PSA_BASE_OPTION_TABLE_H
#define PSA_BASE_OPTION_TABLE_H

/* Where an option acts. The first three say how a machine is used, so PSA_OPTIONS may set them, and
 * a context hands them down to its plans. The rest change the answer or hold an address, so only
 * the call that takes them can. */
enum option_owner {
    OWNER_MACHINE, /* in a context */
    OWNER_METHOD,  /* in a plan */
    OWNER_TUNING,  /* in a plan; integers, for which 0 is the family's default */
    OWNER_CONTEXT,
    OWNER_PLAN,
    OWNER_GREEN,
    OWNER_SOLVENT
};

// clang-format off
#define PSA_FOR_AXES(X, name, ...) \
    X(name##_x, __VA_ARGS__) X(name##_y, __VA_ARGS__) X(name##_z, __VA_ARGS__)

#define PSA_OPTION_TABLE(X) \
    X(device, MACHINE, INTEGER(-1, -1, 1 << 20), "the device's index; -1 goes by the rank on the node") \
    X(threads, MACHINE, INTEGER(0, 0, 4096), "the CPU backend's threads, and those that copy host arrays; 0 is OpenMP's number if one was set, and otherwise this rank's share of the node") \
    X(cache, MACHINE, SWITCH(1), "whether compiled kernels and tunings are kept on disk") \
    X(cache_dir, MACHINE, PATH, "where; by default psolveraccel/kernels under XDG_CACHE_HOME or ~/.cache") \
    X(cache_limit, MACHINE, BYTES(512 << 20, INT64_MAX), "the size past which the oldest entries go") \
    X(profile, MACHINE, SWITCH(0), "times the stages for psa_profile_get") \
    X(poison, MACHINE, SWITCH(0), "fills fresh memory with NaN, and has the CPU backend stream host arrays as a GPU does") \
    X(strict, MACHINE, SWITCH(0), "also refuses idle options that leave the result right; any call takes it, and it holds for all that is made from a context") \
    X(blas, MACHINE, PATH, "the CPU backend's BLAS, for a tolerance; by default the program's own if that is a fast one, or else one that the loader finds") \
    X(opencl_type, MACHINE, CHOICE("auto|gpu|cpu|accelerator"), "the kind of OpenCL device") \
    X(opencl_platform, MACHINE, TEXT, "an OpenCL platform's index, or a part of its name") \
    X(opencl_memory, MACHINE, CHOICE("auto|usm|svm|buffers"), "how OpenCL's memory gets addresses") \
    \
    X(route, METHOD, CHOICE("auto|fused|vendor|general"), "our passes; cuFFT, hipFFT or FFTW; or a slow kernel for any length (FFTW on the CPU)") \
    X(precision, METHOD, CHOICE("double|mixed"), "mixed runs our own transforms in single precision; arrays and sums stay double") \
    X(exchange_tolerance, METHOD, REAL(0, 0, 1), "psa_pairs_set_tolerance, for deferred stages and for descriptors that set none") \
    X(exact_below, METHOD, INTEGER(-1, -1, INT64_MAX), "the pairs times padded points under which a tolerance is not tried; with -1, each of its steps is tried where it can pay") \
    X(workspace_limit, METHOD, BYTES(0, INT64_MAX), "the most that a plan's work space may take; 0 is no limit") \
    X(tuned, METHOD, SWITCH(1), "whether to use what psolver-accel tune has kept") \
    X(family, METHOD, TEXT, "whose defaults to use: generic, h100, a100, mi200, mi300, rdna3, intel-max or cpu-opencl") \
    X(vectors, METHOD, CHOICE("auto|plain|avx2|avx512"), "the CPU's instructions; plain is SSE2, or NEON on Arm") \
    X(fftw_planner, METHOD, CHOICE("estimate|measure"), "measure may be faster, but its last bits vary from run to run") \
    \
    X(stream, CONTEXT, INTEGER(0, INT64_MIN, INT64_MAX), "the host's CUDA or HIP stream, or in-order OpenCL queue; 0 makes one") \
    PSA_FOR_AXES(X, padded, PLAN, INTEGER(0, 0, 1 << 26), "a free axis's transform length, 2n - 1 or more; 0 picks a fast one") \
    \
    X(alpha, GREEN, REAL(1, -1e100, 1e100), "the weight of the Coulomb term, exp(-mu r) / r") \
    X(screening, GREEN, REAL(0, 0, 1e10), "mu in exp(-mu r) / r, in 1/bohr; 0 gives the bare 1/r") \
    X(beta, GREEN, REAL(0, -1e100, 1e100), "the weight of the long-range term, erf(omega r) / r") \
    X(omega, GREEN, REAL(0, 0, 1e10), "omega in erf(omega r) / r, in 1/bohr") \
    X(gamma, GREEN, REAL(0, -1e100, 1e100), "the weight of the Gaussian term, exp(-a r^2)") \
    X(exponent, GREEN, REAL(0, 0, 1e20), "a in exp(-a r^2), in 1/bohr^2") \
    X(g0, GREEN, CHOICE("auto|neutral|drop|value|ewald|truncate|gygi|probe|wigner-seitz"), "the G = 0 term; auto is neutral, but corrects the exchange on a k mesh") \
    X(g0_alpha, GREEN, REAL(0, 0, 1e10), "the alpha of exp(-alpha G^2), which g0=gygi needs") \
    X(extrapolation, GREEN, SWITCH(0), "leaves out the mesh of twice the spacing, and weights the rest by 8/7") \
    X(pair_cutoff, GREEN, REAL(0, 0, 1e20), "keeps only G^2 / 2 up to this, in hartree; 0 keeps the whole grid") \
    X(centred_cutoff, GREEN, SWITCH(0), "makes pair_cutoff bound |G + k - q|^2 / 2, as in GPAW") \
    X(g0_value, GREEN, REAL(0, -1e100, 1e100), "the term for g0=value") \
    X(cutoff, GREEN, REAL(0, 0, 1e10), "the radius for g0=truncate; 0 is a sphere of the supercell's volume") \
    PSA_FOR_AXES(X, shift, GREEN, REAL(0, -1e6, 1e6), "k - q, in reciprocal lattice vectors") \
    PSA_FOR_AXES(X, mesh, GREEN, INTEGER(1, 1, 4096), "the k-point mesh, for the G = 0 term and for extrapolation; by default that of the k-points") \
    X(reserve, GREEN, CHOICE("none|skew|shift"), "takes the room now for an update to such a function") \
    \
    X(tolerance, SOLVENT, REAL(1e-10, 0, 1), "the relative residual at which to stop") \
    X(max_iterations, SOLVENT, INTEGER(50, 0, 1000000), "the most iterations") \
    X(guess, SOLVENT, SWITCH(0), "starts from the potential that is passed in") \
    \
    X(tile_left, TUNING, INTEGER(0, 0, 16), "the left orbitals in a tile of pairs; the CPU has only this, tile_right and largest_prime") \
    X(tile_right, TUNING, INTEGER(0, 0, 16), "the right orbitals in a tile") \
    X(batch, TUNING, INTEGER(0, 0, 16), "the tiles that share a launch on a small grid; if it is set, no block takes a whole pair") \
    X(largest_prime, TUNING, INTEGER(0, 0, 127), "the largest prime that is a radix; a length with a larger factor takes a chirp") \
    X(max_threads, TUNING, INTEGER(0, 0, 1024), "the most threads of a block") \
    X(max_local_bytes, TUNING, BYTES(0, 1 << 20), "the most local memory of a block") \
    X(rows, TUNING, INTEGER(0, 0, 64), "the rows of a block in an x pass") \
    X(columns, TUNING, INTEGER(0, 0, 32), "the kx columns of a unit") \
    X(plane_threads, TUNING, INTEGER(0, -1, 1024), "the threads of a block that takes a whole plane; -1 for no such blocks") \
    X(lag, TUNING, INTEGER(0, -1, 1000), "the pipeline's gap between passes, in percent of the blocks that run at once; -1 for slabs") \
    X(slab_bytes, TUNING, BYTES(0, INT64_C(1) << 40), "the size of a slab") \
    X(lanes, TUNING, INTEGER(0, 0, 8), "the slabs that run side by side") \
    PSA_FOR_AXES(X, radix, TUNING, INTEGER(0, 0, 35), "the first radix of an axis") \
    PSA_FOR_AXES(X, registers, TUNING, INTEGER(0, 0, 255), "the registers that a thread may take, on NVIDIA")
// clang-format on

#endif
