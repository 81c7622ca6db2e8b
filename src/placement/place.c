/* "auto": the cost model's choice, reached without spending more on it than the job can repay.
 *
 * Knowledge comes in steps of rising cost: a guess at the time on "cpu", what the cache holds, a
 * survey of the drivers, and measurements. Each is taken only for a job that is much longer.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "device/device.h"
#include "placement/estimate.h"
#include "placement/store.h"

/* The time on "cpu" from which a job reads the cache, loads the drivers, and measures. */
#define RECALL_SECONDS 0.002
#define SURVEY_SECONDS 1.0
#define MEASURE_SECONDS 10.0

/* A job this many times as long as the last survey takes a new one, so a new card is noticed. */
#define SURVEYS_PER_JOB 50

/* For a guess at the time of keeping images. */
#define GUESSED_COPY_RATE 2e9

typedef struct chooser {
    ferry_device *host;
    const fy_job_model *model;
    ferry_workload workload;
    ferry_choice *choice;
    double stake; /* the most that a GPU could save */
    fy_survey survey;
    const ferry_device_info *infos[FY_MAX_DEVICES]; /* of the plans */
    fy_device_plan plans[FY_MAX_DEVICES];
    int64_t count;
} chooser;

#define EXPLAIN(choice, ...) snprintf((choice)->reason, sizeof(choice)->reason, __VA_ARGS__)

static void take_slots(ferry_choice *choice, const ferry_estimate *estimate)
{
    choice->slot_bytes = estimate->slot_bytes;
    choice->slots = estimate->slots;
}

static fy_record guess_record(const ferry_device *host, const fy_job_model *model)
{
    fy_record record = fy_record_blank(&host->info);
    record.device.pageable_upload_rate = GUESSED_COPY_RATE;
    record.measured[model->job - 1] = true;
    for (int cost = 0; cost < FY_MAX_COSTS; cost++)
        record.costs[model->job - 1][cost] =
            model->costs[cost].guess / (cost >= FY_OWN_COSTS ? host->threads : 1);
    return record;
}

/* Sets the stake from the host's record. A live stream goes on for ever, so all is at stake unless
 * the host has time to spare; with twice the room that the plan asks for, as this may be a guess.
 */
static void weigh(chooser *state, const fy_record *host)
{
    ferry_estimate estimate = fy_estimate(state->model, &state->workload, host, FY_WARM);
    take_slots(state->choice, &estimate);
    if (state->workload.rate > 0) {
        state->stake = estimate.call_seconds > FY_EASY_LOAD / 2 ? INFINITY : 0;
        EXPLAIN(state->choice, "cpu holds the rate at about %.0f%% load",
                100 * estimate.call_seconds);
    } else {
        state->stake = (double)state->workload.calls * estimate.call_seconds;
        EXPLAIN(state->choice, "cpu takes about %s, too little to repay looking for a GPU",
                fy_duration_of(state->stake).text);
    }
}

static bool know_devices(chooser *state)
{
    bool known = fy_survey_recall(&state->survey);
    if (state->stake < fmax(SURVEY_SECONDS, known ? SURVEYS_PER_JOB * state->survey.seconds : 0))
        return known;
    fy_survey_take(&state->survey);
    return true;
}

static void enter(chooser *state, const ferry_device_info *info)
{
    fy_device_plan *plan = &state->plans[state->count];
    bool known = state->stake < MEASURE_SECONDS
                     ? fy_record_recall(state->host, info, state->model, &plan->record)
                     : fy_record_obtain(state->host, info, &state->model, 1, false, &(fy_meter){0},
                                        &plan->record) == FERRY_OK;
    if (known) {
        plan->readiness = fy_device_has_beside(state->host, info->name) ? FY_WARM
                          : fy_device_is_open(info->name)               ? FY_OPEN
                                                                        : FY_CLOSED;
        state->infos[state->count++] = info;
    } else if (state->stake < MEASURE_SECONDS) {
        EXPLAIN(state->choice,
                "cpu takes about %s, too little to repay measuring the GPUs; 'ferry profile' "
                "measures them once for all",
                fy_duration_of(state->stake).text);
    } else {
        EXPLAIN(state->choice, "%s could not be measured: %.190s", info->name, ferry_last_error());
    }
}

static bool has_gpu(const fy_survey *survey)
{
    for (int64_t index = 0; index < survey->count; index++)
        if (survey->devices[index].is_gpu)
            return true;
    return false;
}

/* A program that makes an object for each call never has one that repays starting a GPU. So what
 * each would have saved on a warm one is added up, and the GPU starts once the sum would have paid
 * for that. However many more calls come, starting then costs at most twice what it had to. */
static int64_t repay_start_together(chooser *state)
{
    int64_t best = 0;
    double least = state->plans[0].estimate.total_seconds;
    for (int64_t index = 1; index < state->count; index++) {
        const fy_device_plan *plan = &state->plans[index];
        ferry_estimate warm = fy_estimate(state->model, &state->workload, &plan->record, FY_WARM);
        if (warm.runs && warm.total_seconds < least) {
            best = index;
            least = warm.total_seconds;
        }
    }
    if (best == 0 || state->workload.rate > 0)
        return 0;
    double saving = state->plans[0].estimate.total_seconds - least;
    pthread_mutex_lock(&state->host->beside_lock);
    double forgone = state->host->forgone_seconds += saving;
    pthread_mutex_unlock(&state->host->beside_lock);
    if (forgone < state->plans[best].estimate.total_seconds - least)
        return 0;
    EXPLAIN(state->choice, "%s would have saved jobs like this %s so far, which repays its start",
            state->infos[best]->name, fy_duration_of(forgone).text);
    return best;
}

/* The plan that wins, or 0 for "cpu" on any grounds. Each step leaves its reason for stopping. */
static int64_t choose(chooser *state)
{
    fy_record record;
    if (fy_record_recall(state->host, &state->host->info, state->model, &record))
        weigh(state, &record);
    if (state->stake < RECALL_SECONDS || !know_devices(state))
        return 0;
    if (!has_gpu(&state->survey)) {
        EXPLAIN(state->choice, "this machine has no GPU that Ferry can use");
        return 0;
    }
    enter(state, &state->host->info);
    for (int64_t index = 0; index < state->survey.count && state->count > 0; index++)
        if (state->survey.devices[index].is_gpu)
            enter(state, &state->survey.devices[index]);
    if (state->count < 2)
        return 0;
    int64_t winner =
        fy_judge(state->model, &state->workload, state->plans, state->count, state->choice->reason);
    if (winner == 0)
        winner = repay_start_together(state);
    take_slots(state->choice, &state->plans[winner].estimate);
    return winner;
}

/* The survey may be out of date. Then it is taken again for the next object, and this one stays. */
static ferry_device *open_winner(chooser *state, int64_t winner)
{
    const ferry_device_info *info = state->infos[winner];
    ferry_device *device;
    if (fy_device_open_beside(state->host, info->name, &device) != FERRY_OK)
        EXPLAIN(state->choice, "%s would win, but %.200s", info->name, ferry_last_error());
    else if (!fy_device_matches(device, info))
        EXPLAIN(state->choice, "%s is no longer the device that was measured", info->name);
    else
        return device;
    ferry_device_destroy(device);
    take_slots(state->choice, &state->plans[0].estimate);
    fy_survey_take(&state->survey);
    return NULL;
}

/* NULL for "cpu". */
static ferry_device *choose_gpu(chooser *state)
{
    if (state->model->complete(&state->workload) != FERRY_OK) {
        EXPLAIN(state->choice, "too little is known to choose a GPU (%.200s)", ferry_last_error());
        return NULL;
    }
    fy_record guess = guess_record(state->host, state->model);
    weigh(state, &guess);
    int64_t winner = state->stake < RECALL_SECONDS ? 0 : choose(state);
    return winner > 0 ? open_winner(state, winner) : NULL;
}

static ferry_status place_automatically(ferry_device *host, const fy_job_model *model,
                                        const ferry_workload *hint, ferry_device **device,
                                        ferry_choice *choice)
{
    chooser *state = fy_alloc(1, sizeof *state);
    if (!state)
        return FERRY_ERROR_MEMORY;
    *state = (chooser){.host = host, .model = model, .workload = *hint, .choice = choice};
    *device = choose_gpu(state);
    fy_free(state);
    return *device ? FERRY_OK : fy_device_open_beside(host, "cpu", device);
}

ferry_status fy_place(ferry_device *requested, const fy_job_model *model,
                      const ferry_workload *hint, ferry_device **device, ferry_choice *choice)
{
    *choice = FERRY_INIT(ferry_choice, .reason = "it was asked for by name");
    ferry_device *given;
    FY_TRY(fy_device_or_default(requested, &given));
    ferry_status status = FERRY_OK;
    if (given->info.is_auto)
        status = place_automatically(given, model, hint, device, choice);
    else
        *device = fy_device_retain(given);
    ferry_device_destroy(given);
    if (status == FERRY_OK)
        memcpy(choice->device, (*device)->info.name, sizeof choice->device);
    return status;
}
