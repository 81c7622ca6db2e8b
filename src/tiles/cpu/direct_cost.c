/* What the direct method would do for a pass, and what that would cost. */
#include "base/dot_products.h"
#include "tiles/cpu/batch.h"

/* An integer product, with a dot product instruction and without; and a pair of a mask's corners,
 * for each of a window's moments. */
#define DOT_COST 0.25
#define PRODUCT_COST 0.6
#define CORNER_COST 2.5

/* Gathering and measuring a channel of a window, which a pass's queries share. */
#define CHANNEL_COST 20

/* Where a window costs less than this, the screen costs about as much as the scores. */
#define LEAST_SCREENED_AREA 25
#define LEAST_SCREENED_PRODUCT_COST 128

/* About how much of a search the screen leaves. It saves a batch less, as each query's survivors
 * are gathered on their own. */
#define SCREENED_SHARE 0.3
#define SCREENED_BATCH_SHARE 0.6

bool fy_tiles_share_batches(const fy_query *a, const fy_query *b)
{
    return a->height == b->height && a->width == b->width && a->masked == b->masked &&
           (a->norm == 0) == (b->norm == 0) &&
           fy_tiles_arithmetic_for(a) == fy_tiles_arithmetic_for(b);
}

/* bytes_simd.c lays a query out eight times, which would not repay itself on one pair. */
fy_arithmetic fy_tiles_pass_arithmetic(const fy_cpu_pass *pass)
{
    fy_arithmetic arithmetic = fy_tiles_arithmetic_for(pass->targets->query);
    return pass->partners && arithmetic == FY_ARITHMETIC_BYTES ? FY_ARITHMETIC_FLOAT : arithmetic;
}

fy_tiles_method_cost fy_tiles_direct_rate(const fy_cpu_pass *pass)
{
    const fy_query *query = pass->targets->query;
    fy_arithmetic arithmetic = fy_tiles_pass_arithmetic(pass);
    bool centred = fy_metric_is_centred(query->metric);
    fy_tiles_method_cost rate = {
        .term_cost = 1,
        .screened = pass->prunes && query->metric <= FERRY_METRIC_SSD &&
                    query->height * query->width >= LEAST_SCREENED_AREA,
    };
    if (arithmetic == FY_ARITHMETIC_DOUBLE)
        rate.term_cost = 2 * (query->masked ? 1 + centred + fy_metric_is_normed(query->metric) : 1);
    if (arithmetic == FY_ARITHMETIC_PRODUCTS) {
        double corners =
            (double)(fy_tiles_count_corner_pairs(query) * (1 + (centred ? query->channels : 1)));
        rate.term_cost = (fy_isa_has_dot_products(pass->isa) ? DOT_COST : PRODUCT_COST) +
                         (query->masked ? CORNER_COST * corners / (double)query->terms : 0);
        rate.screened &= rate.term_cost * (double)query->terms >= LEAST_SCREENED_PRODUCT_COST;
    }
    return rate;
}

double fy_tiles_direct_cost(const fy_cpu_pass *pass)
{
    const fy_query *query = pass->targets->query;
    fy_tiles_method_cost rate = fy_tiles_direct_rate(pass);
    double window_cost = (double)(query->terms * pass->target_count) * rate.term_cost *
                         (!rate.screened           ? 1
                          : pass->target_count > 1 ? SCREENED_BATCH_SHARE
                                                   : SCREENED_SHARE);
    /* Each tile brings a margin as wide as the query, and floats sum their boxes term by term. */
    double margins = (1 + (double)query->height / 32) * (1 + (double)query->width / 32);
    double channel_cost = CHANNEL_COST * margins;
    if (query->metric > FERRY_METRIC_SSD &&
        fy_tiles_pass_arithmetic(pass) != FY_ARITHMETIC_PRODUCTS)
        channel_cost += 4 * (double)(query->height + query->width);
    window_cost += channel_cost * (double)query->channels;

    double windows = 0;
    fy_sweep sweep;
    for (int64_t part = 0;
         fy_tiles_sweep_next(pass->images, query->height, query->width, &part, &sweep);)
        windows += fy_sweep_windows(&sweep);
    return windows * window_cost;
}
