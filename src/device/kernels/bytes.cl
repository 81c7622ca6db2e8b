/* The dialect's words for a word as four bytes.
 *
 * Here and in teams.cl, NVIDIA's instructions are inline PTX, which its OpenCL takes as CUDA does.
 * The host chooses them, by defining NATIVE_BYTES once they have passed self_test.cl. A compiler's
 * own macros would not do: clang defines __CUDA_ARCH__ for OpenCL too, and NVIDIA's does not. */

/* `sum` plus the absolute differences of the bytes. */
DEVICE u32 bytes_sad(u32 a, u32 b, u32 sum)
{
#ifdef NATIVE_BYTES
    asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#else
    UNROLL
    for (int shift = 0; shift < 32; shift += 8) {
        u32 x = a >> shift & 255;
        u32 y = b >> shift & 255;
        sum += x > y ? x - y : y - x;
    }
#endif
    return sum;
}

/* `sum` plus the products of the bytes. */
DEVICE u32 bytes_dot(u32 a, u32 b, u32 sum)
{
#if defined(NATIVE_BYTES) && COMPUTE_CAPABILITY >= 61
    asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#else
    UNROLL
    for (int shift = 0; shift < 32; shift += 8)
        sum += (a >> shift & 255) * (b >> shift & 255);
#endif
    return sum;
}

/* The absolute difference of each pair of bytes. */
DEVICE u32 bytes_distance(u32 a, u32 b)
{
    u32 distances = 0;
#ifdef NATIVE_BYTES
    asm("vabsdiff4.u32.u32.u32 %0, %1, %2, %3;" : "=r"(distances) : "r"(a), "r"(b), "r"(0));
#else
    UNROLL
    for (int shift = 0; shift < 32; shift += 8) {
        u32 x = a >> shift & 255;
        u32 y = b >> shift & 255;
        distances |= (x > y ? x - y : y - x) << shift;
    }
#endif
    return distances;
}

/* The four bytes that start `skip` (0 to 3) bytes into `low` and run on into `high`. */
DEVICE u32 bytes_window(u32 low, u32 high, u32 skip)
{
#ifdef NATIVE_BYTES
    u32 window;
    asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(window) : "r"(low), "r"(high), "r"(8 * skip));
    return window;
#else
    return (u32)(((u64)high << 32 | low) >> 8 * skip);
#endif
}
