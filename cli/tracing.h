/* --trace: the one trace in which every device of the program records. */
#ifndef CLI_TRACING_H
#define CLI_TRACING_H

#include <ferry/trace.h>

bool tracing_start(const char *path);

/* NULL unless it has been started. */
ferry_trace *tracing_trace(void);

/* Writes the file and notes the counters, if it has been started. */
bool tracing_write(void);
void tracing_end(void);

#endif
