/* Scores from correlations, each with a bound on its error. expansion.h includes this for the host.
 *
 * Every sum in query.h but sad's is a correlation of planes of an image with filters of the query,
 * whatever the mask. With P for a channel's pixels less a constant, and counts in brackets:
 *
 *     planes     P [channels], P^2 [squares]
 *     filters    values [channels], weights [squares], shares [squares, if there are means]
 *     sums       P by values, over the channels; P^2 by weights, likewise;
 *                under ncc, each channel's P by weights; with real weights, also by shares
 *
 * If all channels have the same weights, their squares are added to make one plane. */

#define TILES_EPSILON 2.220446049250313e-16

/* Keeps a bound from vanishing when the squares of very small numbers do. */
#define TILES_LEAST_ENERGY 1e-300

#define TILES_SCORE_SUM 0
#define TILES_ENERGY_SUM 1
#define TILES_CHANNEL_SUMS 2

typedef struct tiles_expansion {
    double energy; /* under ssd and ssd-normed: the query's, less the same constants */
    double energy_error;
    double norm;
    u32 channels;
    u32 squares; /* 0, 1 or `channels` */
    u32 filters;
    u32 sums;
    u32 difference;
    u32 normed;
    u32 centred;
    u32 clamps;   /* scores stop at 1 */
    u32 binary;   /* every weight is 0 or 1 */
    u32 integral; /* and the pixels are integers */
} tiles_expansion;

/* A sum is that of `count` correlations, from this plane and this filter on. */
typedef struct tiles_route {
    u32 plane;
    u32 filter;
    u32 count;
} tiles_route;

typedef struct tiles_estimate {
    double value;
    double error; /* infinite or NaN if the value means nothing */
} tiles_estimate;

/* Where one window's sums lie: each is `pitch` after the one before, and so is its error. */
typedef struct tiles_sums {
    GLOBAL const double *values;
    GLOBAL const double *errors;
    i64 pitch;
} tiles_sums;

DEVICE tiles_route tiles_route_of(const tiles_expansion *expansion, u32 sum)
{
    u32 channels = expansion->channels;
    tiles_route route = {0, 0, channels};
    if (sum == TILES_ENERGY_SUM) {
        route.plane = channels;
        route.filter = channels;
        route.count = expansion->squares;
    } else if (sum >= TILES_CHANNEL_SUMS) {
        bool by_shares = sum - TILES_CHANNEL_SUMS >= channels;
        route.plane = sum - TILES_CHANNEL_SUMS - (by_shares ? channels : 0);
        route.filter = channels + (by_shares ? expansion->squares : 0) +
                       (expansion->squares > 1 ? route.plane : 0);
        route.count = 1;
    }
    return route;
}

/* The most that a correlation by transforms of 2^levels points can be out. Each of the three
 * transforms adds, at each level, a little over four half-ulps of the product of the two norms; the
 * rest is for making the planes and filters, and for adding up the channels. */
DEVICE double tiles_correlation_error(const tiles_expansion *expansion, u32 levels,
                                      double plane_energy, double filter_energy)
{
    return TILES_EPSILON * (7.0 * levels + 2.0 * expansion->channels + 8) *
           sqrt(plane_energy + TILES_LEAST_ENERGY) * sqrt(filter_energy + TILES_LEAST_ENERGY);
}

/* A sum of integers that is nearly right rounds to the truth. It is then far below 2^53. */
DEVICE tiles_estimate tiles_read_sum(const tiles_sums *sums, u32 sum, bool integral)
{
    tiles_estimate read = {sums->values[sum * sums->pitch], sums->errors[sum * sums->pitch]};
    if (integral && read.error < 0.25) {
        read.value = rint(read.value);
        read.error = 0;
    }
    return read;
}

/* ssd is the window's energy, less twice the correlation, plus the query's energy. */
DEVICE tiles_estimate tiles_expand_square(const tiles_expansion *expansion, tiles_estimate product,
                                          tiles_estimate energy)
{
    tiles_estimate square = {energy.value + expansion->energy - 2 * product.value,
                             energy.error + expansion->energy_error + 2 * product.error};
    if (square.error != 0)
        square.error += 4 * TILES_EPSILON * (fabs(energy.value) + expansion->energy);
    return square;
}

/* Takes each channel's mean from an energy. `totals` has the sum of each channel's weights. */
DEVICE tiles_estimate tiles_centre_energy(const tiles_expansion *expansion, const tiles_sums *sums,
                                          GLOBAL const double *totals, tiles_estimate energy)
{
    double size = fabs(energy.value);
    for (u32 channel = 0; channel < expansion->channels; channel++) {
        double total = totals[channel];
        if (total == 0)
            continue;
        tiles_estimate sum =
            tiles_read_sum(sums, TILES_CHANNEL_SUMS + channel, expansion->integral);
        tiles_estimate mean = {sum.value / total, sum.error / total};
        if (!expansion->binary)
            mean = tiles_read_sum(sums, TILES_CHANNEL_SUMS + expansion->channels + channel, false);
        double reach = 2 * (fabs(sum.value) + sum.error) + (fabs(mean.value) + mean.error) * total;
        energy.value -= mean.value * (2 * sum.value - mean.value * total);
        energy.error += 2 * (fabs(mean.value) * sum.error + mean.error * reach);
        size += fabs(mean.value) * reach;
    }
    energy.error += TILES_EPSILON * (expansion->channels + 4.0) * size;
    /* Integers that are not all equal have an energy of at least a half. */
    if (expansion->integral && energy.value + energy.error < 0.5) {
        energy.value = 0;
        energy.error = 0;
    }
    return energy;
}

/* Every comparison here is false for NaN, which so passes through. The query's norm is not 0. */
DEVICE double tiles_normalise(const tiles_expansion *expansion, double sum, double energy)
{
    if (energy == 0)
        return expansion->difference ? 1 : 0;
    double score = sum / (sqrt(energy) * (expansion->difference ? expansion->norm : 1));
    score = expansion->clamps && score > 1 ? 1 : score;
    score = !expansion->difference && score >= FY_TILES_ONE_IN_DOUBLE ? 1 : score;
    return score < -1 ? -1 : score;
}

DEVICE tiles_estimate tiles_estimate_score(const tiles_expansion *expansion, const tiles_sums *sums,
                                           GLOBAL const double *totals)
{
    bool has_whole_values = expansion->difference || !(expansion->normed || expansion->centred);
    tiles_estimate sum =
        tiles_read_sum(sums, TILES_SCORE_SUM, expansion->integral && has_whole_values);
    if (expansion->squares == 0)
        return sum;
    tiles_estimate energy = tiles_read_sum(sums, TILES_ENERGY_SUM, expansion->integral);
    if (expansion->difference)
        sum = tiles_expand_square(expansion, sum, energy);
    if (!expansion->normed)
        return sum;
    if (expansion->centred)
        energy = tiles_centre_energy(expansion, sums, totals, energy);

    tiles_estimate score = {tiles_normalise(expansion, sum.value, energy.value), INFINITY};
    if (energy.value == 0 && energy.error == 0) {
        score.error = 0;
    } else if (2 * energy.error < energy.value) {
        double drift = energy.error / energy.value + 4 * TILES_EPSILON;
        score.error = (2 * sum.error + fabs(sum.value) * drift) /
                      (sqrt(energy.value) * (expansion->difference ? expansion->norm : 1));
    }
    return score;
}
