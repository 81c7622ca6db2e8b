/* Files of queries: a table of numbers, as text or as .npy. */
#ifndef CLI_FORMATS_TABLE_QUERIES_H
#define CLI_FORMATS_TABLE_QUERIES_H

#include "formats/table/table.h"

#include <ferry/cells.h>

const table_form *queries_form(ferry_shape shape);
const table_form *queries_form_of_rays(void);

/* Points in a mesh that has these, as [count, 3]. If it is flat in z, text may leave that column
 * out. */
table_form queries_form_of_points(const double *mesh_points, int64_t count);

/* Tells the format from the content. A failure leaves nothing to free. */
bool queries_parse(const input *file, const table_form *form, table *queries);

#endif
