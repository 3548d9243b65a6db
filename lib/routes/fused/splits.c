/* A length is split into two or three radices, each a DFT that one thread does in registers. One
 * that has no good split is chirped, and the size of its convolution is split instead. */
#include "routes/fused/splits.h"

#include "base/codelets.h"
#include "base/status.h"

enum {
    FAST_PRIME = 19,       /* larger ones are radices only beside one of their own size */
    THIRD_STAGE_COST = 17, /* in radix: a second trip through local memory */
    AWKWARD_COST = 4,      /* of a radix that takes every register, or leaves most threads idle */
    POINT_COST = 24,       /* what a point of a chirp costs whatever the radices */
};

/* Small, even radices first. Along x the first radix is how many threads write adjacent
 * frequencies, so it should be a multiple of 2, 4 or 8. Along y and z the last stage should be the
 * smaller: it sees no padding zeros, and holds the Green's function too. */
static int split_cost(const struct axis_split *split, int axis)
{
    const int smallest = (int)min64(split->first, split->last);
    int cost = 1000 * (largest_radix(split) + (split->middle > 1 ? THIRD_STAGE_COST : 0));
    if (largest_radix(split) > 24 ||
        (largest_radix(split) > 16 && largest_radix(split) >= 3 * smallest))
        cost += 1000 * AWKWARD_COST;
    cost -= 10 * (split->middle > 1 ? (int)min64(smallest, split->middle) : smallest);
    if (axis == 0)
        return cost +
               2 * ((split->first % 2 != 0) + (split->first % 4 != 0) + (split->first % 8 != 0)) +
               (split->first > split->last);
    return cost + (split->first < split->last);
}

/* A complex value takes four registers, or two, and about 32 more go to addresses and twiddles. */
static int default_registers(int axis, const struct axis_split *split, bool is_single)
{
    const int radix = largest_radix(split) + (split->is_chirped ? 2 : 0);
    if (is_single)
        return radix <= 18 ? 64 : radix <= 24 ? 80 : 128;
    return radix <= 12 ? 80 : radix <= 18 && axis == 0 ? 96 : radix <= 24 ? 128 : 255;
}

/* The first radix is 0 if there is no split, or none that starts with the one wanted. */
static struct axis_split best_split(int axis, int64_t size, int64_t wanted)
{
    struct axis_split best = {.first = 0};
    for (int first = 1; first <= MAX_RADIX && size <= MAX_SIZE; first++) {
        for (int last = 1; last <= MAX_RADIX; last++) {
            const struct axis_split split = {.first = first, (int)size / (first * last), last};
            if (split_size(&split) == size && split.middle <= MAX_RADIX &&
                (wanted == 0 || first == wanted) &&
                (best.first == 0 || split_cost(&split, axis) < split_cost(&best, axis)))
                best = split;
        }
    }
    return best;
}

static int64_t chirp_cost(const struct axis_split *split, int axis)
{
    return split_size(split) * (split_cost(split, axis) + 1000 * POINT_COST);
}

static struct axis_split best_chirp(int axis, int64_t length, int64_t wanted)
{
    struct axis_split best = {.first = 0};
    for (int64_t size = max64(1, 2 * length - 2); size <= min64(3 * length, MAX_SIZE); size++) {
        const struct axis_split split =
            best_split(axis, is_smooth(size) ? size : INT64_MAX, wanted);
        if (split.first != 0 &&
            (best.first == 0 || chirp_cost(&split, axis) < chirp_cost(&best, axis)))
            best = split;
    }
    best.is_chirped = true;
    return best;
}

/* Beside a much smaller radix, a large prime would leave most of its team idle. */
static bool is_direct(int axis, int64_t length, int64_t largest_prime)
{
    const struct axis_split split = best_split(axis, length, 0);
    const int64_t prime = largest_factor(length);
    return split.first != 0 &&
           (largest_prime > 0 ? prime <= largest_prime
                              : prime <= FAST_PRIME || 4 * min64(split.first, split.last) >= prime);
}

int psai_split_axis(int axis, int64_t n, int64_t length, const struct settings *settings,
                    struct axis_split *split)
{
    const int64_t wanted = psai_option_int(settings, AXIS_OPTION(radix, axis));
    const bool is_split = is_direct(axis, length, psai_option_int(settings, OPTION_largest_prime));
    if (!is_split && length > LONGEST_OF_ANY_FACTORS)
        return PSA_FAIL(PSA_ERROR_UNSUPPORTED,
                        "the fused route takes any length up to %d, and those with small factors "
                        "up to %d, but %c has %" PRId64,
                        LONGEST_OF_ANY_FACTORS, MAX_SIZE, "xyz"[axis], length);
    *split = is_split ? best_split(axis, length, wanted) : best_chirp(axis, length, wanted);
    PSA_REQUIRE(split->first != 0, "option radix_%c is %" PRId64 ", which cannot split %" PRId64,
                "xyz"[axis], wanted, length);
    split->n = (int)n;
    split->length = (int)length;
    split->registers = (int)psai_option_or(settings, AXIS_OPTION(registers, axis),
                                           default_registers(axis, split, wants_single(settings)));
    return PSA_OK;
}
