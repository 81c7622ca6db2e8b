/* The closest points of lines and faces to the origin, which is where the query is. */

/* The closest point so far. The functions below each bring it closer if they can. */
struct spot {
    real offset[3];
    real squared; /* its length */
    real along;   /* on a segment or a curve, from 0 to 1 */
    real size;    /* of the numbers that it came from, for judging its rounding */
};

DEVICE void start_spot(struct spot *spot, real distance)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        spot->offset[axis] = 0;
    spot->squared = distance * distance;
    spot->along = 0;
    spot->size = -1; /* none yet */
}

DEVICE bool offer_spot(struct spot *spot, const real *offset, real along, real size)
{
    real squared = dot_of(offset, offset);
    if (!(squared < spot->squared || (squared == spot->squared && spot->size < 0)))
        return false;
    copy_vector(offset, spot->offset);
    spot->squared = squared;
    spot->along = along;
    spot->size = size;
    return true;
}

DEVICE bool approach_segment(const real *a, const real *b, struct spot *spot)
{
    real edge[3];
    subtract(b, a, edge);
    real along = clamp_to(-dot_of(a, edge) / dot_of(edge, edge), 0, 1);
    real offset[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        offset[axis] = along < 1 ? a[axis] + along * edge[axis] : b[axis];
    return offer_spot(spot, offset, along, real_max(largest_of(a), largest_of(b)));
}

/* Whether the origin's foot on a plane lies on the inner side of an edge in it. */
DEVICE bool is_behind_edge(const real *a, const real *b, const real *normal)
{
    real edge[3];
    real turn[3];
    subtract(b, a, edge);
    cross_of(a, edge, turn);
    return dot_of(turn, normal) > 0;
}

/* A triangle without area is its edges. */
DEVICE void approach_triangle(const real *a, const real *b, const real *c, struct spot *spot)
{
    real r[3];
    real s[3];
    real normal[3];
    subtract(b, a, r);
    subtract(c, a, s);
    normal_of(r, s, normal);
    bool behind[3] = {is_behind_edge(a, b, normal), is_behind_edge(b, c, normal),
                      is_behind_edge(c, a, normal)};
    if (!behind[0])
        approach_segment(a, b, spot);
    if (!behind[1])
        approach_segment(b, c, spot);
    if (!behind[2])
        approach_segment(c, a, spot);
    if (!(behind[0] && behind[1] && behind[2]))
        return;
    real height = dot_of(normal, a) / dot_of(normal, normal);
    const real offset[3] = {height * normal[0], height * normal[1], height * normal[2]};
    offer_spot(spot, offset, 0, real_max(largest_of(a), real_max(largest_of(b), largest_of(c))));
}

/* The curve is terms[0] + terms[1] x + terms[2] x^2, from x = -1 to 1. The slope of its squared
 * distance is a cubic, which is concave to the left of its first root and convex to the right of
 * its last. So Newton's method goes straight from each end to the minimum on that side. */
DEVICE_NOINLINE void approach_curve(const real *fixed, const real *linear, const real *square,
                                    struct spot *spot)
{
    const real cubic[4] = {dot_of(fixed, linear),
                           dot_of(linear, linear) + 2 * dot_of(fixed, square),
                           3 * dot_of(linear, square), 2 * dot_of(square, square)};
    real size = largest_of(fixed) + largest_of(linear) + largest_of(square);
    for (int end = -1; end <= 1; end += 2) {
        real x = end;
        for (int step = 0; step < NEWTON_STEPS; step++) {
            real value = cubic[0] + x * (cubic[1] + x * (cubic[2] + x * cubic[3]));
            real slope = cubic[1] + x * (2 * cubic[2] + x * 3 * cubic[3]);
            real next = slope > 0 ? clamp_to(x - value / slope, -1, 1) : x;
            bool arrived = fabs(next - x) <= 0x1p-40;
            x = next;
            if (arrived)
                break;
        }
        real offset[3];
        for (int axis = 0; axis < 3; axis++)
            offset[axis] = fixed[axis] + x * (linear[axis] + x * square[axis]);
        offer_spot(spot, offset, (x + 1) / 2, size);
    }
}

/* A curve in x, which runs from -1 to 1. Vector k goes with x^k. */
struct cubic {
    real of[4][3];
};

/* Gives the term of this order in its squared length about x, which has that derivative's sign. */
DEVICE real squared_term(const struct cubic *cubic, int order, real x)
{
    real sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        real terms[4];
        for (int power = 0; power < 4; power++)
            terms[power] = cubic->of[power][axis];
        shift_along(terms, 1, 4, x, 1);
        for (int power = 0; power < 4; power++)
            if (power <= order && order - power < 4)
                sum += terms[power] * terms[order - power];
    }
    return sum;
}

/* Where that term changes its sign between `low` and `high`, by bisection; or else `high`. */
DEVICE real sign_change(const struct cubic *cubic, int order, real low, real high)
{
    bool starts_negative = squared_term(cubic, order, low) < 0;
    if (starts_negative == (squared_term(cubic, order, high) < 0))
        return high;
    while (high - low > REAL_EPSILON) {
        real middle = (low + high) / 2;
        if (starts_negative == (squared_term(cubic, order, middle) < 0))
            low = middle;
        else
            high = middle;
    }
    return high;
}

/* Each derivative of the squared distance has at most one root between two of the next one's. So
 * going down from the fifth, which is linear, finds every minimum. */
DEVICE_NOINLINE void approach_cubic(const struct cubic *cubic, struct spot *spot)
{
    real cuts[7] = {-1, 1, 1, 1, 1, 1, 1};
    for (int order = 5; order >= 1; order--) {
        real low = -1;
        for (int cut = 1; cut <= 6 - order; cut++) {
            real high = cuts[cut];
            cuts[cut] = sign_change(cubic, order, low, high);
            low = high;
        }
    }
    real size = 0;
    for (int power = 0; power < 4; power++)
        size += largest_of(cubic->of[power]);
    for (int cut = 0; cut < 7; cut++) {
        real x = cuts[cut];
        real offset[3];
        for (int axis = 0; axis < 3; axis++)
            offset[axis] =
                cubic->of[0][axis] +
                x * (cubic->of[1][axis] + x * (cubic->of[2][axis] + x * cubic->of[3][axis]));
        offer_spot(spot, offset, (x + 1) / 2, size);
    }
}

/* A patch's value at a point, and its derivatives: by x, y, xx, xy and yy. */
DEVICE void evaluate_patch(const struct patch *patch, real x, real y, real (*derivatives)[3])
{
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        real values[3];
        real slopes[3];
        real bends[3];
        UNROLL
        for (int j = 0; j < 3; j++) {
            values[j] = value_along(patch->of[axis] + 3 * j, 3, x);
            slopes[j] = slope_along(patch->of[axis] + 3 * j, 3, x);
            bends[j] = 2 * patch->of[axis][3 * j + 2];
        }
        derivatives[0][axis] = value_along(values, 3, y);
        derivatives[1][axis] = value_along(slopes, 3, y);
        derivatives[2][axis] = slope_along(values, 3, y);
        derivatives[3][axis] = value_along(bends, 3, y);
        derivatives[4][axis] = slope_along(slopes, 3, y);
        derivatives[5][axis] = 2 * values[2];
    }
}

/* Newton's method on the squared distance, from (x, y) to a minimum within the patch. Where the
 * distance does not curve upwards it steps as if the patch were flat, and a step that leads uphill
 * is halved. */
DEVICE void descend_patch(const struct patch *patch, real x, real y, real size, struct spot *spot)
{
    real offset[3] = {0, 0, 0};
    bool inside = false;
    real move[2] = {0, 0};
    real lowest = INFINITY;
    bool arriving = false;
    for (int step = 0; step < NEWTON_STEPS; step++) {
        real d[6][3];
        evaluate_patch(patch, x, y, d);
        real distance = sqrt(dot_of(d[0], d[0]));
        if (distance > lowest + rounding_of(size)) {
            move[0] /= 2;
            move[1] /= 2;
            x -= move[0];
            y -= move[1];
            continue;
        }
        lowest = distance;
        inside = x >= -1 && y >= -1 && (patch->shape == TRIANGLE ? x + y <= 0 : x <= 1 && y <= 1);
        copy_vector(d[0], offset);
        real xx = dot_of(d[1], d[1]);
        real xy = dot_of(d[1], d[2]);
        real yy = dot_of(d[2], d[2]);
        const real bent[3] = {xx + dot_of(d[0], d[3]), xy + dot_of(d[0], d[4]),
                              yy + dot_of(d[0], d[5])};
        if (bent[0] > 0 && bent[0] * bent[2] > bent[1] * bent[1]) {
            xx = bent[0];
            xy = bent[1];
            yy = bent[2];
        }
        real area = determinant(xx, xy, xy, yy);
        move[0] = determinant(xy, dot_of(d[0], d[1]), yy, dot_of(d[0], d[2])) / area;
        move[1] = determinant(xy, dot_of(d[0], d[2]), xx, dot_of(d[0], d[1])) / area;
        real length = fabs(move[0]) + fabs(move[1]);
        if (arriving || !(length > 0 && fabs(x) + fabs(y) < 4))
            break;
        move[0] /= real_max(length, 1);
        move[1] /= real_max(length, 1);
        x += move[0];
        y += move[1];
        arriving = length < 0x1p-30; /* the next error is its square */
    }
    if (inside)
        offer_spot(spot, offset, 0, size);
}

/* The closest point is on an edge, or at a minimum inside, which is sought from each quarter. */
DEVICE_NOINLINE void approach_patch(const struct patch *patch, struct spot *spot)
{
    real gap[3];
    real size = 0;
    for (int axis = 0; axis < 3; axis++) {
        real spread = 0;
        for (int term = 1; term < 9; term++)
            spread += fabs(patch->of[axis][term]);
        real centre = fabs(patch->of[axis][0]);
        gap[axis] = real_max(centre - spread - rounding_of(centre), 0);
        size = real_max(centre + spread, size);
    }
    if (dot_of(gap, gap) > spot->squared)
        return;

    bool triangle = patch->shape == TRIANGLE;
    for (int edge = 0; edge < (triangle ? 3 : 4); edge++) {
        /* From the middle of the edge, along it: (x, y) + u (dx, dy). */
        real dx = edge == 0 || edge == 2 ? 1 : 0;
        real dy = edge == 0 ? 0 : edge != 2 ? 1 : triangle ? -1 : 0;
        real level = edge < 2 ? -1 : triangle ? 0 : 1;
        real d[6][3];
        evaluate_patch(patch, dx == 0 ? level : 0, dx == 0 ? 0 : level, d);
        for (int axis = 0; axis < 3; axis++) {
            d[1][axis] = dx * d[1][axis] + dy * d[2][axis];
            d[3][axis] = (dx * dx * d[3][axis] + dy * dy * d[5][axis]) / 2 + dx * dy * d[4][axis];
        }
        approach_curve(d[0], d[1], d[3], spot);
    }
    for (int quarter = 0; quarter < 4; quarter++) {
        real low = triangle ? -0.6875 : -0.5;
        real high = !triangle ? 0.5 : quarter == 3 ? -0.3125 : 0.375;
        descend_patch(patch, quarter & 1 ? high : low, quarter & 2 ? high : low, size, spot);
    }
}

/* The squared distance to the bounds of a face. */
DEVICE real squared_gap_to(const struct face *face)
{
    real gap[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        real low = face->corners[0][axis];
        real high = low;
        UNROLL
        for (int corner = 1; corner < 4; corner++) {
            low = real_min(face->corners[corner][axis], low);
            high = real_max(face->corners[corner][axis], high);
        }
        gap[axis] = real_max(real_max(low, -high), 0);
    }
    return dot_of(gap, gap);
}

DEVICE_NOINLINE void approach_straight_faces(const struct mesh *mesh, const struct cell *cell,
                                             const coordinate *point, struct spot *spot)
{
    i64 count = face_count(mesh, cell);
    for (i64 index = 0; index < count; index++) {
        struct face face;
        load_face(mesh, cell, index, point, &face);
        if (face.count == 0 || squared_gap_to(&face) > spot->squared)
            continue;
        if (MESH_HAS(QUAD_FACES) && face.count == 4)
            classify_quad(&face);
        if (MESH_HAS(QUAD_FACES) && face.warped) {
            struct patch patch;
            patch_of_face(&face, &patch);
            approach_patch(&patch, spot);
            continue;
        }
        for (int left = face.count; left >= 3; left--) {
            approach_triangle(face.corners[0], face.corners[1], face.corners[2], spot);
            copy_vector(face.corners[3], face.corners[1]);
        }
    }
}

/* The ends of a curved line are at x = -1 and 1, and its other points at 0, or at -1/3 and 1/3.
 * Gives the cell's size. */
DEVICE real approach_curved_line(const struct mesh *mesh, const struct cell *cell,
                                 const coordinate *point, struct spot *spot)
{
    bool is_cubic = cell->type == CUBIC_LINE;
    real nodes[4][3];
    for (int node = 0; node < 4; node++)
        load_corner(mesh, cell->corners[node < 3 || is_cubic ? node : 2], point, nodes[node]);
    struct cubic curve;
    for (int axis = 0; axis < 3; axis++) {
        real middle = (nodes[2][axis] + nodes[3][axis]) / 2;
        real bend = ((nodes[1][axis] - middle) + (nodes[0][axis] - middle)) / 2;
        real slope = (nodes[1][axis] - nodes[0][axis]) / 2;
        real twist = is_cubic ? slope - 1.5 * (nodes[3][axis] - nodes[2][axis]) : 0;
        curve.of[0][axis] = is_cubic ? middle - bend / 8 : middle;
        curve.of[1][axis] = slope - 1.125 * twist;
        curve.of[2][axis] = is_cubic ? 1.125 * bend : bend;
        curve.of[3][axis] = 1.125 * twist;
    }
    if (is_cubic)
        approach_cubic(&curve, spot);
    else
        approach_curve(curve.of[0], curve.of[1], curve.of[2], spot);
    real longest = real_max(largest_of(curve.of[2]), largest_of(curve.of[3]));
    return 2 * real_max(largest_of(curve.of[1]), longest);
}

/* For vertices, lines and curved lines. Gives the vertex or segment that brought the spot closer,
 * or -1, and the cell's size there. */
DEVICE_NOINLINE i32 approach_lines(const struct mesh *mesh, const struct cell *cell,
                                   const coordinate *point, struct spot *spot, real *length)
{
    if (MESH_HAS(FAMILY_CURVED_LINE) && cell->family == FAMILY_CURVED_LINE) {
        *length = approach_curved_line(mesh, cell, point, spot);
        return spot->size < 0 ? -1 : 0;
    }
    real a[3];
    real b[3];
    real edge[3];
    int step = cell->family == FAMILY_LINES && cell->count > 1;
    i32 part = -1;
    for (i32 first = 0; first + step < cell->count; first++) {
        load_corner(mesh, cell->corners[first], point, a);
        load_corner(mesh, cell->corners[first + step], point, b);
        if (!approach_segment(a, b, spot))
            continue;
        subtract(b, a, edge);
        *length = largest_of(edge);
        part = first;
    }
    return part;
}
