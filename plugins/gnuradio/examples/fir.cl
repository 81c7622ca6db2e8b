/* A filter for complex samples, whose HISTORY + 1 real taps are the block's parameters:
 *
 *     ferry.kernel("fir.cl", "fir", history=len(taps) - 1, parameters=taps)
 */
KERNEL void fir(GLOBAL const float2 *in, GLOBAL float2 *out, i64 count, i64 position,
                GLOBAL const float *taps)
{
    i64 i = global_id(0);
    if (i >= count)
        return;
    float2 sum = make_float2(0, 0);
    for (int m = 0; m <= HISTORY; m++) {
        float2 sample = in[HISTORY + i - m];
        sum.x = fma(taps[m], sample.x, sum.x);
        sum.y = fma(taps[m], sample.y, sum.y);
    }
    out[i] = sum;
}
