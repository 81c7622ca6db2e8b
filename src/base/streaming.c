/* An ordinary store first reads its cache line from memory. A streaming store of a whole line does
 * not, which makes a large copy up to twice as fast. ARM's cores notice such copies by themselves.
 */
#include "base/streaming.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/checked.h"
#include "base/memory.h"

void fy_streaming_copy(char *target, const char *source, int64_t bytes)
{
    int64_t done = 0;
#ifdef __SSE2__
    done = fy_min(bytes, (int64_t)(-(uintptr_t)target & (FY_ALIGNMENT - 1)));
    memcpy(target, source, done);
    for (; done + FY_ALIGNMENT <= bytes; done += FY_ALIGNMENT)
        for (int part = 0; part < FY_ALIGNMENT; part += sizeof(__m128i))
            _mm_stream_si128((void *)(target + done + part),
                             _mm_loadu_si128((const void *)(source + done + part)));
#endif
    memcpy(target + done, source + done, bytes - done);
}

void fy_streaming_end(void)
{
#ifdef __SSE2__
    _mm_sfence();
#endif
}
