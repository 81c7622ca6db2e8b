/* Stacks that have only one TIFF directory, after whose pixels the other images follow. ImageJ and
 * tifffile write them past 4 GiB, and MetaMorph always. */
#ifndef CLI_FORMATS_IMAGE_TIFF_STACK_H
#define CLI_FORMATS_IMAGE_TIFF_STACK_H

#include <tiffio.h>

/* How many images of `samples` numbers each the current directory says that the file holds. */
double tiff_stack_size(TIFF *tiff, double samples);

#endif
