/* Decoding the stream. Follows job/kernels/samples.cl, and is all that depends on the wire's
 * format.
 *
 * `next` gets the `held` samples that start at `first_held` in `last`, and then `count` new ones,
 * which are zeroes if `samples` is null. So each block lies in one piece, for the FFT to read. */
KERNEL GROUP_SIZE(GROUP) void append(GLOBAL const decoded *RESTRICT last, u32 first_held, u32 held,
                                     GLOBAL const wire *RESTRICT samples, i64 offset, i64 stride,
                                     u32 count, GLOBAL decoded *RESTRICT next)
{
    u32 index = (u32)global_id(0);
    if (index < held) {
        next[index] = last[first_held + index];
    } else if (index - held < count) {
#if REAL_INPUT
        decoded zero = 0.0f;
#else
        decoded zero = make_float2(0.0f, 0.0f);
#endif
        next[index] = samples ? decode(samples[offset + (index - held) * stride]) : zero;
    }
}
