/* The wrapper of pkernel_init. It mends the settings that BigDFT gets wrong, in the input's
 * dictionary and before the host reads them. The host's own routines do that, so no layout is
 * assumed. */
#include "settings.h"

#include <string.h>
#include <strings.h>

#include "layout.h"
#include "process.h"

enum { OPERATOR, RANK, RANKS, DICTIONARY, DOMAIN, LENGTHS, SPACINGS }; /* the call's words */

static struct host_settings settings;

const struct host_settings *psab_host_settings(void)
{
    return &settings;
}

void psab_require_routine(const struct host_call *call, const char *name)
{
    if (call->routine == NULL)
        psab_stop("the link wraps %s, but has not bound BigDFT's own. Link with all the flags of "
                  "`pkg-config --libs psolver-accel-bigdft`, in their order",
                  name);
}

/* NULL if the dictionary is, or lacks the key. */
static void *entry_of(const struct host_routines *host, void *dict, const char *key)
{
    return dict != NULL && host->has_key(&dict, key, strlen(key))
               ? host->child(&dict, key, strlen(key))
               : NULL;
}

static bool says(const struct host_routines *host, void *entry, const char *word)
{
    char value[32] = "";
    if (entry != NULL)
        host->get_value(value, entry, sizeof value - 1);
    value[strcspn(value, " ")] = '\0';
    return strcasecmp(value, word) == 0;
}

static bool is_off(const struct host_routines *host, void *entry)
{
    return says(host, entry, "no") || says(host, entry, "false");
}

/* A key that is left out has the default, which for a cavity and for pb_method is none. */
static bool is_chosen(const struct host_routines *host, void *entry)
{
    return entry != NULL && !says(host, entry, "none");
}

static void turn_on(const struct host_routines *host, void *entry)
{
    if (is_off(host, entry))
        host->put_value(&entry, "Yes", strlen("Yes"));
}

/* Without use_gpu_direct the host overwrites its gradients with a stale copy, and without
 * keep_gpu_memory it uses arrays that it has freed. On the device its conjugate gradients lose
 * their guess, and the Poisson-Boltzmann loop around them reads a stale potential. That loop needs
 * the guess on the host's own solver too, or each potential is added to the last. */
static void mend_input(const struct host_routines *host, void *dict, int rank, int ranks)
{
    void *setup = entry_of(host, dict, "setup"), *solvent = entry_of(host, dict, "environment"),
         *guess = entry_of(host, solvent, "input_guess");
    if (is_chosen(host, entry_of(host, solvent, "pb_method")))
        turn_on(host, guess);
    if (!says(host, entry_of(host, setup, "accel"), "CUDA"))
        return;
    turn_on(host, entry_of(host, setup, "use_gpu_direct"));
    turn_on(host, entry_of(host, setup, "keep_gpu_memory"));
    settings.needs_own_pcg |= solvent != NULL && !is_off(host, guess);

    static bool has_warned;
    if (ranks > 1 && rank == 0 && !has_warned)
        psab_warn("the input has \"accel: CUDA\", but BigDFT keeps a solver on %d ranks to its own "
                  "CPU code, and will never call us for it. It calls us on one rank, or on any "
                  "number for exact exchange with \"exctxpar: OP2P\"",
                  ranks);
    has_warned |= ranks > 1;
}

void *psa_bigdft_pkernel_init(enum generation generation, const struct host_routines *host,
                              const struct host_call *call)
{
    void *const *word = call->word;
    psab_require_routine(call, "pkernel_init");
    const bool has_dictionaries = host->has_key != NULL && host->child != NULL &&
                                  host->get_value != NULL && host->put_value != NULL;
    if (has_dictionaries)
        mend_input(host, *(void **)word[DICTIONARY], *(int *)word[RANK], *(int *)word[RANKS]);
    settings.needs_own_pcg |= !has_dictionaries;
    void *result = run_host_call(call);
    const bool is_known =
        has_dictionaries && (!settings.is_wrapped || settings.generation == generation) &&
        psab_operator_has_grid(generation, word[OPERATOR], word[LENGTHS], word[SPACINGS]);
    settings.generation = is_known ? generation : BIGDFT_UNKNOWN;
    settings.is_wrapped = true;
    return result;
}
