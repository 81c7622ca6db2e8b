/* Copies that go round the cache, for a target that this thread will not read again soon. */
#ifndef FY_STREAMING_H
#define FY_STREAMING_H

#include <stdint.h>

/* Like memcpy, but other threads and devices may not see the bytes before fy_streaming_end. */
void fy_streaming_copy(char *target, const char *source, int64_t bytes);
void fy_streaming_end(void);

#endif
