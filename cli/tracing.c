#include "tracing.h"

#include "console.h"
#include "failure.h"
#include "formats/io/output.h"
#include "units.h"

#include <inttypes.h>

static ferry_trace *trace;
static output *file;

bool tracing_start(const char *path)
{
    if (output_is_standard(path))
        return FAIL_USAGE("the results go to standard output, so --trace needs a file");
    return output_open(path, &file) && succeeded(ferry_trace_create(NULL, &trace));
}

ferry_trace *tracing_trace(void)
{
    return trace;
}

static bool write_piece(void *out, const char *text, size_t bytes)
{
    return output_write(out, text, bytes);
}

static bool note_counters(void)
{
    ferry_trace_counters all = FERRY_EMPTY(ferry_trace_counters);
    if (!succeeded(ferry_trace_get_counters(trace, &all)))
        return false;
    console_note("trace: in %s, upload %s (%s), compute %s, download %s (%s)",
                 units_seconds(all.elapsed_seconds).text, units_seconds(all.upload_seconds).text,
                 units_scaled((double)all.upload_bytes, "B").text,
                 units_seconds(all.compute_seconds).text, units_seconds(all.download_seconds).text,
                 units_scaled((double)all.download_bytes, "B").text);
    console_note("trace: overlap %s, idle %s, %" PRId64 " stalls for %s",
                 units_seconds(all.overlap_seconds).text, units_seconds(all.idle_seconds).text,
                 all.stalls, units_seconds(all.stall_seconds).text);
    if (all.dropped_spans > 0)
        console_warn("%s: holds only the first %" PRId64 " of %" PRId64 " spans", output_name(file),
                     all.spans, all.spans + all.dropped_spans);
    return true;
}

bool tracing_write(void)
{
    if (!trace)
        return true;
    ferry_status status = ferry_trace_write(trace, write_piece, file);
    /* Only write_piece cancels, and it has said why. */
    return status != FERRY_CANCELLED && succeeded(status) && output_commit(file) && note_counters();
}

void tracing_end(void)
{
    ferry_trace_destroy(trace);
    output_destroy(file);
}
