/* A tuner, as tuner.c and process.c see it. */
#ifndef FY_TUNER_STATE_H
#define FY_TUNER_STATE_H

#include <ferry/plan.h>

#include "base/memory.h"
#include "tuner/engine.h"

struct ferry_tuner {
    fy_tuner_setup setup;
    ferry_choice choice;
    fy_tuner_engine *engine;
    fy_tuner_bank *bank;
    fy_guard guard;
    fy_scratch shares; /* a fy_tuner_share for each channel */
    fy_scratch spans;  /* and a fy_tuner_span */

    int64_t start; /* of this stream */
    int64_t position;
    int64_t clipped_before; /* the last restart of that count */
    bool broken;            /* the engine's state is not that of `position` */
};

/* A channel's part in a call. */
typedef struct fy_tuner_share {
    int64_t first;  /* its first output's m */
    int64_t end;    /* and the m after its last */
    int64_t target; /* that first output's index in the caller's array */
} fy_tuner_share;

#endif
