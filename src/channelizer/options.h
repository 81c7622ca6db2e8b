/* Reading a channelizer's options. */
#ifndef FY_CHANNELIZER_OPTIONS_H
#define FY_CHANNELIZER_OPTIONS_H

#include "channelizer/engine.h"

/* Checks all of them, and works out what they fix. */
ferry_status fy_channelizer_options_read(const ferry_channelizer_options *options, fy_spec *spec);

/* The taps that they stand for when they give none. */
ferry_channelizer_design_options
fy_channelizer_options_design(const ferry_channelizer_options *options, fy_shape shape);

#endif
