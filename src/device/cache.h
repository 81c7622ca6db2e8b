/* The disk cache: bytes kept under a key of any length.
 *
 * It lives in $FERRY_CACHE_DIR (empty switches it off), else $XDG_CACHE_HOME/ferry, else
 * ~/.cache/ferry. It only ever saves time, so nothing here fails: a damaged or unreadable entry is
 * a miss, and an entry that cannot be written is dropped. Processes may share it.
 */
#ifndef FY_CACHE_H
#define FY_CACHE_H

#include <stdbool.h>
#include <stdint.h>

/* On a hit, gives memory from fy_alloc. */
bool fy_cache_load(const char *key, void **data, int64_t *bytes);

/* False if the entry was dropped. */
bool fy_cache_store(const char *key, const void *data, int64_t bytes);

/* One lock among all the threads and processes that share the cache. False while another holds it;
 * where there can be no lock, it is granted. `lock` is to be unlocked either way. */
bool fy_cache_try_lock(int *lock);
void fy_cache_unlock(int lock);

#endif
