/* All of Ferry. The conventions that every call follows are in base.h. */
#ifndef FERRY_FERRY_H
#define FERRY_FERRY_H

/* The runtime. */
#include <ferry/array.h>
#include <ferry/base.h>
#include <ferry/buffer.h>
#include <ferry/device.h>
#include <ferry/pipeline.h>
#include <ferry/program.h>
#include <ferry/queue.h>
#include <ferry/trace.h>

/* The jobs. */
#include <ferry/cells.h>
#include <ferry/channelizer.h>
#include <ferry/tiles.h>
#include <ferry/tuner.h>

/* Where to run them. */
#include <ferry/plan.h>

#endif
