/* The CPU's route: the five passes of the GPU, on lines that stay in cache.
 *
 * A vector holds one value from each of a few lines, so a transform is plain arithmetic with no
 * shuffles: the lines are adjacent rows along x, and adjacent kx columns along y and z. Between the
 * x passes a solve is held as units of those columns, each [z][y][real or imaginary][column].
 *
 * passes/ is compiled once for each instruction set and precision, and a plan picks one as it is
 * made. */
#ifndef PSA_ROUTES_CPU_CPU_H
#define PSA_ROUTES_CPU_CPU_H

#include "base/codelets.h"
#include "base/openmp.h"
#include "plan/plan.h"

enum { FORWARD, INVERSE };
enum { MAX_STAGES = 28, MAX_CPU_PRIME = 127 };
enum { SHORT_LINES_BYTES = 6 << 10 }; /* lines are taken together up to this, to share the calls */

/* Larger DFTs spill their registers, and so pay only where they are the whole line, or prime. */
static inline bool can_precede(int64_t radix)
{
    return radix <= 9 || radix == 11 || radix == 13;
}

/* The transform along one axis. Its stages leave the frequencies in a scrambled order, which costs
 * nothing to follow and a pass to undo. Its tables are in the precision of the passes. */
struct line {
    int64_t n, length;
    int32_t *place, *frequency; /* of each other */
    int stage_count;
    struct stage {
        int64_t radix, span;
        int64_t twiddles; /* where they start in the tables: [span][radix - 1][2] */
        int64_t roots;    /* of a prime above MAX_CPU_RADIX: see passes/primes.c */
    } stages[MAX_STAGES];
    void *tables;

    /* In place of stages, one of these. */
    struct line *chirped; /* the convolution of ops/line_fft.h; the tables are chirp and filter */
    void *fftw[2];        /* plans for a batch of interleaved lines, `pitch` apart */
    int64_t pitch;
};

/* The k that a large prime's stage takes at a time. */
enum { PRIME_STEP = 2 };

/* Where only sums are wanted, the units of this many solves add up their power spectra, which then
 * meet the Green's function once. It is fixed, so that the number of threads changes no bit. */
enum { POWER_RUN = 8 };

/* The column passes take a free y inside a periodic z, so that its padding is never stored. Their
 * names for the two are then swapped. */
static inline int outer_axis(const psa_plan *plan)
{
    return !plan->periodic[1] && plan->periodic[2] ? 2 : 1;
}

/* Where the solves in flight lie in the work space. Sizes are in complex vectors. */
struct spectra {
    struct extent extent;
    int64_t blocks; /* units in a solve */
    int64_t gap_start,
        gap; /* this many kx are left out of the columns, as no listed wave has them */
    int64_t plane_pitch, scratch_size;
    int solves, scratches, sums;
    void *units;
    void *scratch; /* for each unit being convolved: [z][ky], then any power spectrum, [ky][kz] */
    double *partials; /* a sum for each batch of rows, or for each layer, run of units and ky */
    int64_t partial_count; /* of one layer */
    int64_t bytes;
    bool is_swapped; /* to the column passes a unit is [y][z] */
    bool is_box;     /* the units are the box of passes/whole_pairs.c, with a sum for each kx */
};

/* From one z of a box to the next. It is odd, so that a z line uses all cache sets. */
static inline int64_t box_pitch(const psa_plan *plan)
{
    return (plan->n[0] * plan->n[1]) | 1;
}

static inline int64_t kx_of(const struct spectra *spectra, int64_t column)
{
    return column < spectra->gap_start ? column : column + spectra->gap;
}

/* The units that a thread takes together. */
static inline int64_t units_in_run(const struct spectra *spectra)
{
    return spectra->sums > 0 ? POWER_RUN : 1;
}

static inline int64_t unit_runs(const struct spectra *spectra)
{
    return spectra->blocks * ceil_div(spectra->solves, units_in_run(spectra));
}

/* Each is run by all the threads of a team. */
struct cpu_passes {
    int vector, vector_bytes; /* its values; those of a complex one */
    void (*rows_forward)(const psa_plan *plan, const struct spectra *spectra,
                         const struct job *job);
    void (*rows_inverse)(const psa_plan *plan, const struct spectra *spectra,
                         const struct job *job);
    void (*tile_forward)(const psa_plan *plan, const struct spectra *spectra,
                         const struct job *job);
    void (*tile_inverse)(const psa_plan *plan, const struct spectra *spectra,
                         const struct job *job);
    void (*columns)(const psa_plan *plan, const struct spectra *spectra, const struct job *job);

    /* In place of the last three, where the spectra say so. */
    void (*whole_pairs)(const psa_plan *plan, const struct spectra *spectra, const struct job *job);
};

extern const struct cpu_passes psai_cpu_passes_plain, psai_cpu_passes_avx2, psai_cpu_passes_avx512,
    psai_cpu_passes_plain_single, psai_cpu_passes_avx2_single, psai_cpu_passes_avx512_single;

/* A thread's buffers, each as long as the longest line. A tile's orbitals and gradients follow,
 * or a plane of whole pairs. */
enum { LINE_BUFFER, OTHER_LINE_BUFFER, INNER_BUFFER, OTHER_INNER_BUFFER, LINE_BUFFERS };

struct cpu_plan {
    const struct cpu_passes *passes;
    struct line line[3];
    int threads;
    int64_t line_bytes, row_bytes, thread_bytes;
    psa_address buffers;
    double energies[MAX_SUMS]; /* of the exchange that is under way */
};

static inline void *line_buffer(const struct cpu_plan *cpu, int which)
{
    return host_pointer(cpu->buffers + thread_index() * cpu->thread_bytes +
                        which * cpu->line_bytes);
}

/* The longest line that the transform along an axis holds. */
int64_t psai_cpu_line_size(const psa_plan *plan, int axis);

/* The plan must have its buffers by now: FFTW tries out its plans on them. */
int psai_cpu_line_prepare(struct line *line, const psa_plan *plan, int axis, bool uses_fftw);
void psai_cpu_line_free(struct line *line);

/* fftw_lines.c, which only a build with FFTW has. A run goes from one inner buffer to the other. */
int psai_fftw_prepare(struct line *line, const psa_plan *plan);
void psai_fftw_run(const struct cpu_plan *cpu, const struct line *line, int sense);
void psai_fftw_free(struct line *line);

extern const struct route psai_cpu_route;

#endif
