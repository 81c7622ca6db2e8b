/* Scores, and the integer keys that sort as their costs do.
 *
 * Defines: SCORE, the scores' type, and HIGHEST_WINS. */

#if SCORE == TILES_UINT32
typedef u32 score_type;
#elif SCORE == TILES_UINT64
typedef u64 score_type;
#elif SCORE == TILES_FLOAT32
typedef float score_type;
#else
typedef double score_type;
#endif

#if SCORE == TILES_UINT32 || SCORE == TILES_FLOAT32
typedef u32 key_type;
#else
typedef u64 key_type;
#endif

#define EXACT (SCORE <= TILES_UINT64)
#define MIDDLE_KEY ((key_type)1 << (8 * sizeof(key_type) - 1))

typedef union score_bits {
    score_type score;
    key_type bits;
} score_bits;

/* A float's key is the middle of the range, plus or minus the bits of its magnitude. */
DEVICE u64 key_of(score_type score)
{
#if EXACT
    return score;
#else
    score_bits cost;
    cost.score = HIGHEST_WINS ? -score : score;
    key_type magnitude = cost.bits & (MIDDLE_KEY - 1);
    key_type key = cost.bits & MIDDLE_KEY ? MIDDLE_KEY - magnitude : MIDDLE_KEY + magnitude;
    return isnan(score) ? TILES_NO_KEY : key;
#endif
}

DEVICE score_type score_of(u64 key)
{
#if EXACT
    return (score_type)key;
#else
    score_bits magnitude;
    magnitude.bits = (key_type)(key < MIDDLE_KEY ? MIDDLE_KEY - key : key - MIDDLE_KEY);
    bool negative = HIGHEST_WINS ? key > MIDDLE_KEY : key < MIDDLE_KEY;
    return negative ? -magnitude.score : magnitude.score;
#endif
}

/* The better of two scores. NaN loses. */
DEVICE score_type better_of(score_type a, score_type b)
{
#if EXACT
    return min(a, b);
#else
    return HIGHEST_WINS ? fmax(a, b) : fmin(a, b);
#endif
}
