/* What the wrappers of BigDFT's own routines hand to the rest of this layer. */
#ifndef PSA_BIGDFT_WRAPS_H
#define PSA_BIGDFT_WRAPS_H

#include <stddef.h>

enum generation { BIGDFT_UNKNOWN, BIGDFT_1_9_6, BIGDFT_2019 };

/* Fortran passes addresses and lengths alone, a word each, and the caller clears the stack. So a
 * call of any release can be passed on whole, as more words than any release has. */
enum { CALL_WORDS = 24 };
#define FOUR_WORDS void *, void *, void *, void *
typedef void *fortran_routine(FOUR_WORDS, FOUR_WORDS, FOUR_WORDS, FOUR_WORDS, FOUR_WORDS,
                              FOUR_WORDS);

struct host_call {
    fortran_routine *routine;
    void *word[CALL_WORDS];
};

static inline void *run_host_call(const struct host_call *call)
{
    void *const *w = call->word;
    return call->routine(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11],
                         w[12], w[13], w[14], w[15], w[16], w[17], w[18], w[19], w[20], w[21],
                         w[22], w[23]);
}

/* The routines of the host's that the remedies call; NULL where it has none of that name. Its
 * strings are padded with blanks. */
struct host_routines {
    int (*has_key)(void **dict, const char *key, size_t length);
    void *(*child)(void **dict, const char *key, size_t length);
    void (*get_value)(char *value, void *entry, size_t length);
    void (*put_value)(void **entry, const char *value, size_t length);
    int (*is_cpu_backend)(const void *backend); /* 1.9.6 */
    void (*make_cpu_backend)(void *backend);    /* 1.9.6 */
};

/* In place of the host's pkernel_init, which makes a solver, and apply_kernel_, which every solve
 * goes through. They are exported, since the wrappers are linked into the host's own program. */
void *psa_bigdft_pkernel_init(enum generation generation, const struct host_routines *host,
                              const struct host_call *call);
void psa_bigdft_apply_kernel(const struct host_routines *host, const struct host_call *call);

#endif
