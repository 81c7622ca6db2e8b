#include "plan/explain.h"

#include "console.h"

#include <stdio.h>

static bool explaining;

void explain_enable(bool enabled)
{
    explaining = enabled;
}

void explain_choice(const ferry_choice *choice)
{
    if (!explaining)
        return;
    console_clear();
    fprintf(stderr, "ferry: running on %s: %s\n", choice->device, choice->reason);
}
