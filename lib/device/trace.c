/* A span is timed by two marks in the queue, which are read at the next wait: no wait is added. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "device/context.h"

int psai_trace_open(psa_context *context)
{
    struct trace *trace = &context->trace;
    if (!psai_option_int(&context->settings, OPTION_profile))
        return PSA_OK;
    if (psai_trace_path() != NULL)
        PSA_TRY(psai_timeline_add_track(context->driver->name, &trace->track));
    struct timespec now;
    PSA_TRY(psai_mark(context, &trace->origin));
    PSA_TRY(context->driver->mark_test(context->device, trace->origin, true, &(bool){false}));
    PSA_TRY(context->driver->mark_gap(context->device, trace->origin, trace->origin, &(double){0}));
    clock_gettime(CLOCK_REALTIME, &now);
    trace->origin_time = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    trace->pending = malloc(MAX_PENDING_SPANS * sizeof *trace->pending);
    return trace->pending != NULL ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("the profile");
}

void psai_trace_close(psa_context *context)
{
    psai_trace_collect(context);
    psai_mark_drop(context, &context->trace.origin);
    free(context->trace.pending);
    context->trace.pending = NULL;
}

static void add_to_total(struct trace *trace, const struct span *span, double seconds)
{
    int index = 0;
    while (index < trace->total_count && strcmp(trace->totals[index].name, span->name) != 0)
        index++;
    if (index == MAX_SPAN_NAMES)
        return;
    struct span_total *total = &trace->totals[index];
    if (index == trace->total_count)
        trace->totals[trace->total_count++] = (struct span_total){.name = span->name};
    total->calls++;
    total->seconds += seconds;
    total->peak_bytes = max64(total->peak_bytes, span->peak_bytes);
}

/* A span whose marks failed is left out: the work's own calls report what is wrong. */
static void time_span(psa_context *context, struct span *span)
{
    struct trace *trace = &context->trace;
    double since_origin = 0, seconds = 0;
    if (span->begin != NULL && span->end != NULL &&
        context->driver->mark_test(context->device, span->end, true, &(bool){false}) == PSA_OK &&
        context->driver->mark_gap(context->device, trace->origin, span->end, &since_origin) ==
            PSA_OK &&
        context->driver->mark_gap(context->device, span->begin, span->end, &seconds) == PSA_OK) {
        add_to_total(trace, span, seconds);
        if (trace->track != 0)
            psai_timeline_write(trace->track, span->name,
                                trace->origin_time + since_origin - seconds, seconds,
                                span->peak_bytes);
        if (since_origin > 0.1) {
            psai_mark_drop(context, &trace->origin);
            trace->origin = span->end;
            trace->origin_time += since_origin;
            span->end = NULL;
        }
    }
    psai_mark_drop(context, &span->begin);
    psai_mark_drop(context, &span->end);
}

void psai_trace_collect(psa_context *context)
{
    struct trace *trace = &context->trace;
    for (int s = 0; s < trace->pending_count; s++)
        time_span(context, &trace->pending[s]);
    if (trace->track != 0 && trace->pending_count > 0)
        psai_timeline_flush();
    trace->pending_count = 0;
    trace->has_waited = trace->depth > 0;
}

void psai_span_begin(psa_context *context, const char *name)
{
    struct trace *trace = &context->trace;
    if (context->driver->range != NULL)
        context->driver->range(name);
    if (trace->pending == NULL || trace->depth++ >= MAX_SPAN_DEPTH)
        return;
    struct span *span = &trace->open[trace->depth - 1];
    *span = (struct span){name, .peak_bytes = context->memory.recent_peak}; /* the outer span's */
    context->memory.recent_peak = context->memory.total.live;
    psai_mark(context, &span->begin);
}

int psai_span_end(psa_context *context, int status)
{
    struct trace *trace = &context->trace;
    if (context->driver->range != NULL)
        context->driver->range(NULL);
    if (trace->pending == NULL || --trace->depth >= MAX_SPAN_DEPTH)
        return status;
    struct span *span = &trace->pending[trace->pending_count++];
    *span = trace->open[trace->depth];
    const int64_t outer_peak = span->peak_bytes;
    span->peak_bytes = context->memory.recent_peak;
    context->memory.recent_peak = max64(outer_peak, span->peak_bytes);
    if (status == PSA_OK)
        psai_mark(context, &span->end);
    /* A host may exit after a call that waited, and never come back to have it collected. */
    const bool has_waited = trace->depth == 0 && (context->facts.host_addresses ||
                                                  (trace->pending_count == 1 && trace->has_waited));
    trace->has_waited &= trace->depth > 0;
    if (trace->pending_count == MAX_PENDING_SPANS || has_waited)
        psai_trace_collect(context);
    return status;
}

static int check_profiled(psa_context *context)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE(context->trace.pending != NULL, "context was made without the option profile=1");
    return psai_synchronize(context);
}

int psa_profile_get(psa_context *context, int64_t index, char *text, int64_t size, int64_t *calls,
                    double *seconds, int64_t *peak_bytes)
{
    PSA_TRY(check_profiled(context));
    PSA_REQUIRE(index >= 0, "index is %" PRId64 ": it must not be negative", index);
    PSA_REQUIRE_POINTER(calls);
    PSA_REQUIRE_POINTER(seconds);
    PSA_REQUIRE_POINTER(peak_bytes);
    const struct trace *trace = &context->trace;
    const struct span_total total =
        index < trace->total_count ? trace->totals[index] : (struct span_total){.name = ""};
    PSA_TRY(psai_return_text(total.name, text, size));
    *calls = total.calls;
    *seconds = total.seconds;
    *peak_bytes = total.peak_bytes;
    return PSA_OK;
}

int psa_profile_reset(psa_context *context)
{
    PSA_TRY(check_profiled(context));
    context->trace.total_count = 0;
    return PSA_OK;
}
