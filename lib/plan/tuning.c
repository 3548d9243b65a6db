/* The tuning options that psolver-accel tune has kept for a grid on a device. */
#include "base/cache.h"
#include "plan/plan.h"

static void write_key(const psa_plan *plan, struct text *key)
{
    const psa_context *context = plan->context;
    psai_text_print(key, "%s\n%s\n%s\n%" PRId64 " %d", PSA_RELEASE, context->driver->name,
                    context->facts.name, context->facts.threads, wants_single(&plan->settings));
    for (int a = 0; a < 3; a++)
        psai_text_print(key, "\n%" PRId64 " %" PRId64, plan->n[a], plan->padded[a]);
}

static bool is_tuning(int id)
{
    return psai_options[id].owner == OWNER_TUNING;
}

void psai_tuning_text(const psa_plan *plan, struct text *text)
{
    psai_text_add(text, "");
    for (int id = 0; id < OPTION_COUNT; id++)
        if (is_tuning(id) && psai_option_int(&plan->settings, id) != 0)
            psai_text_print(text, "%s%s=%" PRId64, text->size > 0 ? "," : "", psai_options[id].name,
                            psai_option_int(&plan->settings, id));
}

/* The fields were found together, so a host that sets any of them gets none. */
void psai_tuning_load(psa_plan *plan)
{
    for (int id = 0; id < OPTION_COUNT; id++)
        if ((is_tuning(id) || id == OPTION_family) && plan->settings.values[id].is_set)
            return;
    struct cache cache;
    if (!psai_option_int(&plan->settings, OPTION_tuned) || plan->part.count > 0 ||
        !psai_cache_open(&cache, "tuning-", false, &plan->settings))
        return;
    struct text key = {0}, text = {0};
    struct settings kept = {0};
    write_key(plan, &key);
    if (!key.failed && psai_cache_read(&cache, &key, &text) &&
        psai_settings_parse(&kept, text.bytes) == PSA_OK)
        for (int id = 0; id < OPTION_COUNT; id++)
            if (is_tuning(id))
                plan->settings.values[id] = kept.values[id];
    psai_text_free(&key);
    psai_text_free(&text);
    psai_cache_close(&cache);
}

int psa_plan_keep_tuning(psa_plan *plan)
{
    PSA_TRY(psai_check_whole(plan));
    struct cache cache;
    struct text key = {0}, text = {0};
    write_key(plan, &key);
    psai_tuning_text(plan, &text);
    psai_text_add(&text, "\n");
    bool is_kept =
        !key.failed && !text.failed && psai_cache_open(&cache, "tuning-", true, &plan->settings);
    if (is_kept) {
        is_kept = psai_cache_write(&cache, &key, &text);
        psai_cache_close(&cache);
    }
    psai_text_free(&key);
    psai_text_free(&text);
    return is_kept ? PSA_OK
                   : PSA_FAIL(
                         PSA_ERROR_UNAVAILABLE,
                         "the kernel cache is off, cannot be written, or can be written by others");
}
