/* Named spans of work: for the vendors' profilers, psa_profile_get and PSA_TRACE. */
#ifndef PSA_DEVICE_TRACE_H
#define PSA_DEVICE_TRACE_H

#include "device/driver.h"

enum { MAX_SPAN_DEPTH = 8, MAX_SPAN_NAMES = 48, MAX_PENDING_SPANS = 4096 };

struct span {
    const char *name;
    void *begin, *end; /* marks */
    int64_t peak_bytes;
};

struct trace {
    struct span *pending; /* ended, but not yet timed; NULL if nothing is recorded */
    struct span open[MAX_SPAN_DEPTH];
    struct span_total {
        const char *name;
        int64_t calls, peak_bytes;
        double seconds;
    } totals[MAX_SPAN_NAMES];
    int pending_count, depth, total_count;
    bool has_waited;    /* inside the spans that are open */
    int track;          /* in the timeline; 0 if none is written */
    void *origin;       /* a recent mark, since the vendors time gaps in single precision */
    double origin_time; /* in seconds since 1970 */
};

int psai_trace_open(psa_context *context);
void psai_trace_close(psa_context *context);

/* Times the pending spans. */
void psai_trace_collect(psa_context *context);

void psai_span_begin(psa_context *context, const char *name);
int psai_span_end(psa_context *context, int status);

/* Makes the call as a span, and gives its status. The name must outlive the context. */
#define PSA_SPAN(context, name, call) (psai_span_begin(context, name), psai_span_end(context, call))

/* PSA_TRACE, or NULL if it is unset or empty. */
const char *psai_trace_path(void);

/* The process's timeline file. Each context has a track in it. */
int psai_timeline_add_track(const char *title, int *track);
void psai_timeline_write(int track, const char *name, double start, double seconds, int64_t bytes);
void psai_timeline_flush(void);

#endif
