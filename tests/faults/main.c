/* ferry-faults DEVICE STEP [RUN]: makes every STEPth allocation and driver call fail in turn, in a
 * run of each job.
 *
 * A run must end with an error, or else with all of its results, as when only a cache or a clean-up
 * has failed. Either way, what it has delivered must be right, and it must hold nothing afterwards.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "faults/faults.h"
#include "faults/runs.h"

enum {
    HANG_SECONDS = 180
};

static const char *const kind_names[] = {"no fault", "allocation", "driver call", "full device",
                                         "lost device"};
static const char *device_name;
static delivery expected, delivered;

/* With a trace, so that its calls fail too. */
static ferry_status run_job(const job_run *job, delivery *results)
{
    alarm(HANG_SECONDS);
    memset(results, 0, sizeof *results);
    ferry_device_options options = FERRY_INIT(ferry_device_options, .threads = 2);
    ferry_device *device = NULL;
    ferry_status status = ferry_trace_create(NULL, &options.trace);
    if (status == FERRY_OK)
        status = ferry_device_create(device_name, &options, &device);
    if (status == FERRY_OK)
        status = job->run(device, results);
    ferry_device_destroy(device);
    ferry_trace_destroy(options.trace);
    return status;
}

static const char *find_flaw(ferry_status status, const char *victim, long blocks, long handles)
{
    if (status > FERRY_OK || status == FERRY_ERROR_ARGUMENT)
        return "the status does not tell of a fault";
    if (delivered.bytes < 0 || delivered.bytes > expected.bytes ||
        memcmp(delivered.data, expected.data, (size_t)delivered.bytes) != 0)
        return "what was delivered is wrong";
    if (status == FERRY_OK && delivered.bytes != expected.bytes)
        return "results are missing, without an error";
    if (!strcmp(victim, "cuCtxPushCurrent")) /* nothing can be freed outside its context */
        return NULL;
    if (faults_live_blocks() != blocks)
        return "memory has leaked";
    return faults_live_handles() != handles ? "a driver's handle has leaked" : NULL;
}

static bool try_each(const job_run *job, fault_kind kind, long step)
{
    long runs = 0;
    long errors = 0;
    long partial = 0;
    long flaws = 0;
    for (long nth = 1;; nth += step, runs++) {
        long blocks = faults_live_blocks();
        long handles = faults_live_handles();
        faults_arm(kind, nth);
        ferry_status status = run_job(job, &delivered);
        const char *victim = faults_disarm();
        if (!victim)
            break;
        const char *flaw = find_flaw(status, victim, blocks, handles);
        if (flaw)
            printf("FAILED %s, %s %ld, in %s: %s (%s: %s)\n", job->name, kind_names[kind], nth,
                   victim, flaw, ferry_status_name(status), ferry_last_error());
        flaws += flaw != NULL;
        errors += status != FERRY_OK;
        partial += delivered.bytes > 0 && delivered.bytes < expected.bytes;
    }
    printf("%s, %s: %ld runs, %ld errors, %ld with part of the results\n", job->name,
           kind_names[kind], runs, errors, partial);
    /* An allocation on the device is tried again, so one lack of room need not be an error. */
    return flaws == 0 && (errors > 0 || kind == FAULT_NO_ROOM) &&
           (partial > 0 || !job->streams || kind != FAULT_LOST_DEVICE);
}

int main(int argc, char **argv)
{
    long step = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (step < 1) {
        fputs("usage: ferry-faults DEVICE STEP [RUN]\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    device_name = argv[1];
    ferry_device *device;
    ferry_device_create(device_name, NULL, &device); /* which loads the driver */
    ferry_device_destroy(device);
    faults_attach();

    bool ok = true;
    fault_kind last = strcmp(device_name, "cpu") != 0 ? FAULT_LOST_DEVICE : FAULT_ALLOCATION;
    for (const job_run *job = job_runs; job->name; job++) {
        if (argc > 3 && strcmp(argv[3], job->name) != 0)
            continue;
        if (run_job(job, &expected) != FERRY_OK) {
            printf("FAILED %s, with no fault: %s\n", job->name, ferry_last_error());
            return 1;
        }
        for (fault_kind kind = FAULT_ALLOCATION; kind <= last; kind++)
            ok &= try_each(job, kind, kind == FAULT_NO_ROOM ? (step + 3) / 4 : step);
    }
    return !ok;
}
