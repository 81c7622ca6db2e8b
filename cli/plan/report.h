/* Printing a plan. */
#ifndef CLI_PLAN_REPORT_H
#define CLI_PLAN_REPORT_H

#include <ferry/plan.h>

enum {
    REPORT_DEVICES = 32
};

typedef struct plan_report {
    const ferry_workload *workload;
    const char *verdict;
    int count;
    ferry_estimate estimates[REPORT_DEVICES];
    bool checked;
    double measured[REPORT_DEVICES]; /* if so, each device's real time for a call */
} plan_report;

/* As a table with a column for each device, and then the verdicts. */
void report_print(const plan_report *report);
bool report_json(const plan_report *report);

#endif
