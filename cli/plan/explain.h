/* --explain */
#ifndef CLI_PLAN_EXPLAIN_H
#define CLI_PLAN_EXPLAIN_H

#include <ferry/plan.h>

void explain_enable(bool enabled);

/* If that is on, one line on standard error: where the job runs, and why. */
void explain_choice(const ferry_choice *choice);

#endif
