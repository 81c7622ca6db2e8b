/* Writing frames on the host: the selected channels, in any order of memory and any encoding. */
#ifndef FY_CHANNELIZER_CPU_OUTPUT_H
#define FY_CHANNELIZER_CPU_OUTPUT_H

#include "channelizer/cpu/filter.h"
#include "channelizer/engine.h"

/* Writes rows of every available channel as the piece's frames from `first` on. Gives the number
 * of values that clipped. */
int64_t fy_channelizer_output_write(fy_isa isa, const fy_spec *spec, const fy_piece *piece,
                                    fy_fft_view spectra, int64_t first, int64_t frames);

#endif
