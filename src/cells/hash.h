/* Hashes for telling which points and cells are the same. */
#ifndef FY_CELLS_HASH_H
#define FY_CELLS_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t fy_hash_mix(uint64_t bits)
{
    bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15 + 1;
    bits = (bits ^ bits >> 29) * 0xd6e8feb86659fd93;
    return bits ^ bits >> 32;
}

static inline uint64_t fy_hash_place(const double xyz[3])
{
    uint64_t hash = 0;
    for (int axis = 0; axis < 3; axis++) {
        double value = xyz[axis] + 0.0; /* not minus zero */
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        hash = fy_hash_mix(hash ^ bits);
    }
    return hash;
}

#endif
