/* Comparing the devices' estimates: the winner, each break-even point, and the words for them. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "placement/estimate.h"

/* A device that has not won by this many calls or samples never will. */
#define NEVER ((int64_t)1 << 56)

typedef struct comparison {
    const fy_job_model *model;
    const ferry_workload *workload;
    const fy_device_plan *host;
} comparison;

fy_duration fy_duration_of(double seconds)
{
    fy_duration result;
    double scale = seconds >= 0.9995 ? 1 : seconds >= 0.9995e-3 ? 1e3 : 1e6;
    snprintf(result.text, sizeof result.text,
             seconds >= 999.5 && seconds < 1e9 ? "%.0f %s" : "%.3g %s", seconds * scale,
             scale == 1     ? "s"
             : scale == 1e3 ? "ms"
                            : "us");
    return result;
}

const char *fy_ordinal_suffix(int64_t number)
{
    static const char *const suffixes[] = {"th", "st", "nd", "rd"};
    return suffixes[number % 10 <= 3 && number % 100 / 10 != 1 ? number % 10 : 0];
}

__attribute__((format(printf, 2, 3))) static void say(char verdict[FY_VERDICT_BYTES],
                                                      const char *format, ...)
{
    size_t length = strlen(verdict);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict + length, FY_VERDICT_BYTES - length, format, arguments);
    va_end(arguments);
}

/* A processor that is reached through a driver competes with "cpu" for the same cores. It could
 * come out ahead only by the noise in the measurements. */
static bool may_win(const fy_device_plan *plan)
{
    return plan->estimate.runs && (plan->record.device.is_gpu || !plan->record.runs_kernels);
}

/* ---- Calls ---- */

static bool wins_at(const comparison *compared, const fy_device_plan *plan, int64_t reuse)
{
    ferry_workload workload = *compared->workload;
    *fy_workload_field(&workload, compared->model->reuse_field) = reuse;
    return fy_estimate(compared->model, &workload, &plan->record, plan->readiness).total_seconds <
           fy_estimate(compared->model, &workload, &compared->host->record,
                       compared->host->readiness)
               .total_seconds;
}

static int64_t find_break_even(const comparison *compared, const fy_device_plan *plan)
{
    int64_t loses = 0;
    int64_t wins = 1;
    for (; !wins_at(compared, plan, wins); wins *= 2) {
        if (wins == NEVER)
            return 0;
        loses = wins;
    }
    while (wins - loses > 1) {
        int64_t middle = loses + (wins - loses) / 2;
        *(wins_at(compared, plan, middle) ? &wins : &loses) = middle;
    }
    return wins;
}

static void explain_loss(const comparison *compared, fy_device_plan *plan)
{
    const ferry_estimate *host = &compared->host->estimate;
    ferry_estimate *own = &plan->estimate;
    /* Not its compute_seconds, to which every block of a copied call adds its fixed costs. */
    ferry_workload resident = *compared->workload;
    resident.resident = true;
    double alone = fy_estimate(compared->model, &resident, &plan->record, FY_WARM).call_seconds;
    bool slow_anyway = alone >= host->call_seconds;
    say(own->verdict, "%s never wins: %s copies a call takes %s, against %s on cpu", own->device,
        slow_anyway ? "even without" : "with its",
        fy_duration_of(slow_anyway ? alone : own->call_seconds).text,
        fy_duration_of(host->call_seconds).text);
}

static void judge_calls(const comparison *compared, fy_device_plan *plan)
{
    ferry_estimate *own = &plan->estimate;
    if (plan == compared->host) {
        say(own->verdict, "cpu takes %s, with nothing to send or fetch",
            fy_duration_of(own->total_seconds).text);
        return;
    }
    own->break_even = find_break_even(compared, plan);
    if (own->break_even == 0) {
        explain_loss(compared, plan);
        return;
    }
    char phrase[128];
    compared->model->phrase(compared->workload, own->break_even, phrase, sizeof phrase);
    say(own->verdict, "%s wins from %s", own->device, phrase);
}

static bool is_quicker(const ferry_estimate *a, const ferry_estimate *b)
{
    return a->total_seconds < b->total_seconds;
}

static void sum_up_calls(const ferry_estimate *winner, const ferry_estimate *host,
                         const ferry_estimate *rival, char verdict[FY_VERDICT_BYTES])
{
    if (winner != host)
        say(verdict, "%s, and takes %s here against %s on cpu", winner->verdict,
            fy_duration_of(winner->total_seconds).text, fy_duration_of(host->total_seconds).text);
    else if (rival)
        say(verdict, "cpu wins here, in %s against %s; %s",
            fy_duration_of(host->total_seconds).text, fy_duration_of(rival->total_seconds).text,
            rival->verdict);
    else
        say(verdict, "cpu wins, in %s, as no GPU can take part",
            fy_duration_of(host->total_seconds).text);
}

/* ---- Live streams ---- */

static void judge_stream(const comparison *compared, ferry_estimate *own)
{
    const ferry_workload *workload = compared->workload;
    if (own->call_seconds >= 1) {
        say(own->verdict, "%s cannot hold %.5g Msps: its %s limits it to %.5g Msps", own->device,
            workload->rate / 1e6, ferry_bottleneck_name(own->bottleneck), own->max_rate / 1e6);
        return;
    }
    say(own->verdict,
        "%s holds %.5g Msps at %.0f%% load, with %" PRId64 " slots of %" PRId64 " samples and %s of"
        " latency",
        own->device, workload->rate / 1e6, 100 * own->call_seconds, own->slots,
        own->slot_bytes / ferry_type_bytes(workload->type), fy_duration_of(own->latency).text);
    if (!own->holds_rate)
        say(own->verdict, ", but not within %s", fy_duration_of(workload->max_latency).text);
}

static bool holds_better(const ferry_estimate *a, const ferry_estimate *b)
{
    return a->holds_rate != b->holds_rate ? a->holds_rate : a->call_seconds < b->call_seconds;
}

/* ---- Both ---- */

int64_t fy_judge(const fy_job_model *model, const ferry_workload *workload, fy_device_plan *plans,
                 int64_t count, char verdict[FY_VERDICT_BYTES])
{
    const comparison compared = {model, workload, plans};
    bool live = workload->rate > 0;
    bool (*beats)(const ferry_estimate *, const ferry_estimate *) =
        live ? holds_better : is_quicker;
    int64_t rival = 0; /* the best of the GPUs */
    for (int64_t index = 0; index < count; index++) {
        fy_device_plan *plan = &plans[index];
        ferry_estimate *own = &plan->estimate;
        *own = fy_estimate(model, workload, &plan->record, plan->readiness);
        if (own->runs && !may_win(plan))
            say(own->verdict, "%s is the host's processor behind a driver, so auto never takes it",
                own->device);
        if (!may_win(plan))
            continue;
        if (live)
            judge_stream(&compared, own);
        else
            judge_calls(&compared, plan);
        if (rival == 0 || beats(own, &plans[rival].estimate))
            rival = index;
    }

    const ferry_estimate *host = &plans[0].estimate;
    bool host_copes = live && host->holds_rate && host->call_seconds <= FY_EASY_LOAD;
    int64_t winner = !host_copes && beats(&plans[rival].estimate, host) ? rival : 0;
    plans[winner].estimate.wins = true;
    verdict[0] = '\0';
    if (live)
        say(verdict, "%s%s", plans[winner].estimate.verdict,
            host_copes && rival ? ", so it needs no GPU" : "");
    else
        sum_up_calls(&plans[winner].estimate, host, rival ? &plans[rival].estimate : NULL, verdict);
    return winner;
}
