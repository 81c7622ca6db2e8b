/* The one instruction that code may use beyond those of its level; see isa.h. */
#ifndef FY_DOT_PRODUCTS_H
#define FY_DOT_PRODUCTS_H

#include "base/isa.h"

/* Whether the processor can also sum four products of bytes in each lane at this level: AVX-VNNI,
 * AVX-512 VNNI, or NEON's udot. Setting $FERRY_DOT_PRODUCTS to 0 makes the answer no. */
bool fy_isa_has_dot_products(fy_isa isa);

#endif
