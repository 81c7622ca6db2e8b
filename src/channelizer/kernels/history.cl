/* Bringing samples to the form that the filter takes, for the history's ring or for a batch.
 * Follows fft/kernels/butterflies.cl and job/kernels/samples.cl.
 *
 * PARTS is fy_spec's. MIXES is 1 for a grid with an offset, and `roots` then has 2^ROOT_BITS.
 */

#if PARTS == 1
typedef float working;
#define SILENCE 0.0f
#else
typedef float2 working;
#define SILENCE make_float2(0.0f, 0.0f)
#endif

/* Sample i is at offset + i * stride, and goes to (start + i) & mask. */
typedef struct transfer {
    i64 offset;
    i64 stride;
    u64 phase; /* of sample 0, as fy_spec_mix_phase gives it */
    u64 step;
    u32 count;
    u32 start;
    u32 mask;
    u32 unused;
} transfer;

/* exp(-2 pi j * phase / 2^64): a root for the top bits, and a series for the small rest. */
DEVICE float2 phasor(GLOBAL const float2 *roots, u64 phase)
{
    float angle = (float)(u32)(phase << ROOT_BITS >> 32) * (1.46291808e-9f / (1 << ROOT_BITS));
    float square = angle * angle;
    float2 rest = make_float2(fma(square, -0.5f, 1.0f), fma(square * angle, 1 / 6.0f, -angle));
    return complex_multiply(roots[phase >> (64 - ROOT_BITS)], rest);
}

/* `samples` is null for zeros. */
KERNEL GROUP_SIZE(GROUP) void convert(GLOBAL const wire *RESTRICT samples, transfer t,
                                      GLOBAL const float2 *RESTRICT roots,
                                      GLOBAL working *RESTRICT target)
{
    u32 index = (u32)global_id(0);
    if (index >= t.count)
        return;
    working value = SILENCE;
    if (samples) {
#if PARTS == 1
        value = decode(samples[t.offset + index * t.stride]);
#else
        value = decoded_as_complex(decode(samples[t.offset + index * t.stride]));
#endif
#if MIXES
        value = complex_multiply(value, phasor(roots, t.phase + index * t.step));
#endif
    }
    target[(t.start + index) & t.mask] = value;
}

/* `older` has `older_size` samples, which may be none, and both rings end just before `end`. */
KERNEL GROUP_SIZE(GROUP) void refill(GLOBAL working *RESTRICT ring, u32 size,
                                     GLOBAL const working *RESTRICT older, u32 older_size, u32 end)
{
    u32 index = (u32)global_id(0);
    u32 age = (end - 1 - index) & (size - 1);
    if (index < size)
        ring[index] = age < older_size ? older[index & (older_size - 1)] : SILENCE;
}

/* The driver's own fill would do, but Oclgrind takes what that writes for undefined. */
KERNEL GROUP_SIZE(GROUP) void clear(GLOBAL u32 *words, i64 offset, u32 count)
{
    if (global_id(0) < count)
        words[offset + global_id(0)] = 0;
}
