/* A list of numbers as Python, NumPy, MATLAB or C writes it. */
#ifndef CLI_FORMATS_TABLE_PASTED_H
#define CLI_FORMATS_TABLE_PASTED_H

#include "formats/io/text.h"

typedef struct pasted_list {
    bool wrapped;  /* it is code or a display, whose line ends mean nothing */
    double scale;  /* MATLAB's common factor, or 1 */
    int64_t count; /* that the code declares; 0 if it does not */
} pasted_list;

/* Overwrites with spaces all but the list's numbers and their separators, so that each stays on its
 * line. `text` is terminated. A plain list is left as it is. */
bool pasted_unwrap(const char *name, char *text, pasted_list *list);

#endif
