/* The records that the host shares with the kernels. */
#ifndef FY_TUNER_RECORDS_H
#define FY_TUNER_RECORDS_H

#include "job/dialect.h"

#include "tuner/kernels/records.cl"

#endif
