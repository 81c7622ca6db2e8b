/* Inlining that the compiler may not decline, for code that relies on its constant arguments. */
#ifndef FY_INLINE_H
#define FY_INLINE_H

/* With a sanitizer's checks in each copy, one file would take minutes to compile. */
#ifdef FY_SANITIZED
#define FY_INLINE static inline
#else
#define FY_INLINE static inline __attribute__((always_inline))
#endif

#endif
