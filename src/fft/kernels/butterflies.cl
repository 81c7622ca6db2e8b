/* Complex arithmetic, and forward transforms in registers: in place and in natural order. Every
 * radix is a constant once these are inlined, so the tables fold into the instructions. */

/* x % divisor, for where x / divisor is taken too. LLVM pairs those two operators with an
 * instruction that Oclgrind cannot run, unless a call hides that their operands are the same. */
DEVICE u32 modulo(u32 x, u32 divisor)
{
#ifdef ON_OCLGRIND
    x = min(x, x);
#endif
    return x % divisor;
}

DEVICE float2 complex_add(float2 a, float2 b)
{
    return make_float2(a.x + b.x, a.y + b.y);
}

DEVICE float2 complex_subtract(float2 a, float2 b)
{
    return make_float2(a.x - b.x, a.y - b.y);
}

DEVICE float2 complex_multiply(float2 a, float2 b)
{
    return make_float2(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}

/* sum + a * scale */
DEVICE float2 complex_add_scaled(float2 sum, float2 a, float scale)
{
    return make_float2(fma(a.x, scale, sum.x), fma(a.y, scale, sum.y));
}

/* ---- Powers of two ---- */

/* Of each 32nd of a turn in the first quarter. */
TABLE float fft_even_cosines[] = {1.000000000f, 0.980785280f, 0.923879533f, 0.831469612f,
                                  0.707106781f, 0.555570233f, 0.382683432f, 0.195090322f};
TABLE float fft_even_tangents[] = {0.000000000f, 0.198912367f, 0.414213562f, 0.668178638f,
                                   1.000000000f, 1.496605763f, 2.414213562f, 5.027339492f};

/* a + w b and a - w b, for w = exp(-2 pi j * angle / 32) with an angle below 16. Taking the cosine
 * out of w leaves six fused operations, where the plain way has eight. */
DEVICE void fft_cross(float2 a, float2 b, u32 angle, float2 *sum, float2 *difference)
{
    if (angle >= 8)
        b = make_float2(b.y, -b.x);
    if (angle % 8 == 0) {
        *sum = complex_add(a, b);
        *difference = complex_subtract(a, b);
    } else {
        float2 slanted =
            complex_add_scaled(b, make_float2(b.y, -b.x), fft_even_tangents[angle % 8]);
        *sum = complex_add_scaled(a, slanted, fft_even_cosines[angle % 8]);
        *difference = complex_add_scaled(a, slanted, -fft_even_cosines[angle % 8]);
    }
}

/* By stages of radix 2, each of which sorts as it goes. */
DEVICE void fft_butterfly_even(float2 *x, u32 radix)
{
    UNROLL
    for (u32 stage = 0; stage < 5; stage++) {
        u32 done = 1 << stage;
        if (done < radix) {
            float2 y[32];
            UNROLL
            for (u32 i = 0; i < radix / 2; i++) {
                u32 k = i % done;
                fft_cross(x[i], x[i + radix / 2], k * 16 / done, &y[2 * i - k],
                          &y[2 * i - k + done]);
            }
            UNROLL
            for (u32 i = 0; i < radix; i++)
                x[i] = y[i];
        }
    }
}

/* ---- Odd numbers up to 13 ---- */

/* Of n / radix of a turn, for each n from 1 to half the radix. */
/* clang-format off */
TABLE float fft_odd_cosines[] = {
    -0.500000000f, /* 3 */
    0.309016994f, -0.809016994f, /* 5 */
    0.623489802f, -0.222520934f, -0.900968868f, /* 7 */
    0.766044443f, 0.173648178f, -0.500000000f, -0.939692621f, /* 9 */
    0.841253533f, 0.415415013f, -0.142314838f, -0.654860734f, -0.959492974f, /* 11 */
    0.885456026f, 0.568064747f, 0.120536680f, -0.354604887f, -0.748510748f, -0.970941817f, /* 13 */
};
TABLE float fft_odd_sines[] = {
    0.866025404f, /* 3 */
    0.951056516f, 0.587785252f, /* 5 */
    0.781831482f, 0.974927912f, 0.433883739f, /* 7 */
    0.642787610f, 0.984807753f, 0.866025404f, 0.342020143f, /* 9 */
    0.540640817f, 0.909631995f, 0.989821442f, 0.755749574f, 0.281732557f, /* 11 */
    0.464723172f, 0.822983866f, 0.992708874f, 0.935016243f, 0.663122658f, 0.239315664f, /* 13 */
};
/* clang-format on */

/* Points n and radix - n meet the same cosine and opposite sines, and so do those two outputs. */
DEVICE void fft_butterfly_odd(float2 *x, u32 radix)
{
    u32 pairs = radix / 2;
    u32 row = pairs * (pairs - 1) / 2;
    float2 sums[7];
    float2 differences[7];
    float2 first = x[0];
    UNROLL
    for (u32 n = 1; n <= pairs; n++) {
        sums[n] = complex_add(x[n], x[radix - n]);
        differences[n] = make_float2(x[n].y - x[radix - n].y, x[radix - n].x - x[n].x);
        x[0] = complex_add(x[0], sums[n]);
    }
    UNROLL
    for (u32 k = 1; k <= pairs; k++) {
        float2 cosines = first;
        float2 sines = make_float2(0.0f, 0.0f);
        UNROLL
        for (u32 n = 1; n <= pairs; n++) {
            u32 power = n * k % radix;
            bool mirrored = power > pairs;
            if (power == 0) {
                cosines = complex_add(cosines, sums[n]);
            } else {
                u32 entry = row + (mirrored ? radix - power : power) - 1;
                float sine = mirrored ? -fft_odd_sines[entry] : fft_odd_sines[entry];
                cosines = complex_add_scaled(cosines, sums[n], fft_odd_cosines[entry]);
                sines = complex_add_scaled(sines, differences[n], sine);
            }
        }
        x[k] = complex_add(cosines, sines);
        x[radix - k] = complex_subtract(cosines, sines);
    }
}

/* ---- One of each ---- */

/* The two factors share no prime, so Good's order of the points needs no twiddles between them. */
DEVICE void fft_butterfly_mixed(float2 *x, u32 even, u32 odd)
{
    u32 radix = even * odd;
    float2 matrix[32];
    UNROLL
    for (u32 row = 0; row < odd; row++) {
        UNROLL
        for (u32 column = 0; column < even; column++)
            matrix[row * even + column] = x[(row * even + column * odd) % radix];
        fft_butterfly_even(matrix + row * even, even);
    }
    UNROLL
    for (u32 column = 0; column < even; column++) {
        float2 points[13];
        UNROLL
        for (u32 row = 0; row < odd; row++)
            points[row] = matrix[row * even + column];
        fft_butterfly_odd(points, odd);
        UNROLL
        for (u32 k = column; k < radix; k += even)
            x[k] = points[k % odd];
    }
}

/* Any radix up to 32 whose odd part is at most 13. */
DEVICE void fft_butterfly(float2 *x, u32 radix)
{
    u32 even = radix & (0 - radix);
    if (even == radix)
        fft_butterfly_even(x, radix);
    else if (even == 1)
        fft_butterfly_odd(x, radix);
    else
        fft_butterfly_mixed(x, even, radix / even);
}
