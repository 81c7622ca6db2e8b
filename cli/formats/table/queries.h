/* Files of queries: a table of numbers, as text or as .npy. */
#ifndef CLI_FORMATS_TABLE_QUERIES_H
#define CLI_FORMATS_TABLE_QUERIES_H

#include "formats/table/table.h"

#include <ferry/cells.h>

const table_form *queries_form(ferry_shape shape);

/* Tells the format from the content. A failure leaves nothing to free. */
bool queries_parse(const input *file, ferry_shape shape, table *queries);

#endif
