/* One trip through global memory: a whole transform, or half of a split one. Follows tile.cl.
 *
 * Each transform is cut into `parts` strands of FFT_POINTS, and a group takes FFT_LANES strands.
 * The products and the padding that splitting and Bluestein's method need ride on the loads and
 * stores, and so does that method's inverse: the forward transform between two conjugations.
 */

/* Where the strands lie, on the way in or out. */
typedef struct side {
    i64 offset;
    i64 transform_stride;
    u32 length;      /* points from here on are zero, or are dropped */
    u32 interleaved; /* whether strands take turns, or follow one another */
    u32 conjugates;  /* between the product and the tile */
    u32 lanes_first; /* whether neighbours in memory are in neighbouring lanes */
} side;

/* The point of the tile that one turn of a loop moves, in the order that coalesces. */
typedef struct spot {
    u32 lane;
    u32 point;
    u32 index; /* in its transform */
    i64 address;
} spot;

DEVICE u32 lane_of(u32 work, side s)
{
    return s.lanes_first ? work % FFT_LANES : work / FFT_POINTS;
}

DEVICE u32 work_for(u32 lanes, side s)
{
    return FFT_POINTS * (s.lanes_first ? FFT_LANES : lanes);
}

DEVICE spot locate(u32 work, side s, u32 parts)
{
    spot at;
    at.lane = lane_of(work, s);
    at.point = s.lanes_first ? work / FFT_LANES : modulo(work, FFT_POINTS);
    u32 strand = group_id(0) * FFT_LANES + at.lane;
    u32 transform = strand / parts;
    u32 part = modulo(strand, parts);
    at.index = s.interleaved ? at.point * parts + part : part * FFT_POINTS + at.point;
    at.address = s.offset + transform * s.transform_stride + at.index;
    return at;
}

DEVICE float2 conjugate_if(float2 x, u32 wanted)
{
    return make_float2(x.x, wanted ? -x.y : x.y);
}

/* `before` and `after` hold a factor for each point of a transform, or are null. */
KERNEL GROUP_SIZE(GROUP) void fft_step(GLOBAL const float2 *source, side in,
                                       GLOBAL const float2 *RESTRICT before, GLOBAL float2 *target,
                                       side out, GLOBAL const float2 *RESTRICT after,
                                       GLOBAL const float2 *RESTRICT roots, u32 parts, u32 strands)
{
    SHARED float2 tile[FFT_TILE];
    u32 lanes = min(strands - group_id(0) * FFT_LANES, (u32)FFT_LANES);

    for (u32 work = local_id(0); work < work_for(lanes, in); work += GROUP) {
        if (lane_of(work, in) >= lanes)
            continue;
        spot at = locate(work, in, parts);
        float2 x = make_float2(0.0f, 0.0f);
        if (at.index < in.length) {
            x = source[at.address];
            if (before)
                x = complex_multiply(x, before[at.index]);
        }
        tile[fft_slot(at.point, at.lane)] = conjugate_if(x, in.conjugates);
    }

    fft_transform(tile, roots, lanes);

    for (u32 work = local_id(0); work < work_for(lanes, out); work += GROUP) {
        if (lane_of(work, out) >= lanes)
            continue;
        spot at = locate(work, out, parts);
        if (at.index < out.length) {
            float2 x = tile[fft_slot(fft_place(at.point), at.lane)];
            x = conjugate_if(x, out.conjugates);
            if (after)
                x = complex_multiply(x, after[at.index]);
            target[at.address] = x;
        }
    }
}
