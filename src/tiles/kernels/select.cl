/* The best `keep` units of each ranking, by radix selection.
 *
 * A work-group finds its ranking's last winner a byte at a time: the bytes of its key and then, if
 * keys tie, those of its index. So the set of winners is always the same, though their order is
 * not. It stops as soon as the bytes so far part the winners from the rest. */

#define INDEX_BYTES 4

typedef struct selection {
    u32 counts[256]; /* of each value of the byte in hand */
    u32 subtotals[16];
    tiles_entry last; /* with ones for the bytes that are not yet known */
    u32 wanted;       /* among the units that agree with the known bytes; 0 once it is settled */
    u32 winners;
} selection;

/* Counts byte `place` of the units that agree with the bytes above it. Scores often share a byte,
 * so a work-item saves up its count until the byte changes. */
DEVICE void count_bytes(LOCAL selection *state, GLOBAL const tiles_entry *units,
                        const tiles_search *search, int place)
{
    bool of_key = place >= INDEX_BYTES;
    int shift = 8 * (of_key ? place - INDEX_BYTES : place);
    u64 last_key = state->last.key;
    u64 known = (of_key ? last_key : state->last.index) >> shift >> 8;
    u32 byte = 0;
    u32 count = 0;
    UNROLL_BY(4)
    for (u32 at = local_id(0); at < search->ranking_units; at += local_size(0)) {
        tiles_entry unit = units[at];
        u64 leading = (of_key ? unit.key : unit.index) >> shift;
        if (!is_within(loosest_bound(search), unit.key, 0) || (!of_key && unit.key != last_key) ||
            leading >> 8 != known)
            continue;
        if ((leading & 255) != byte && count > 0) {
            atomic_add_u32(&state->counts[byte], count);
            count = 0;
        }
        byte = leading & 255;
        count++;
    }
    if (count > 0)
        atomic_add_u32(&state->counts[byte], count);
}

/* For one work-item: fixes byte `place` of the last winner. */
DEVICE void choose_byte(LOCAL selection *state, int place)
{
    u32 wanted = state->wanted;
    u32 byte = 0;
    for (; byte < 256 && state->subtotals[byte / 16] < wanted; byte += 16)
        wanted -= state->subtotals[byte / 16];
    if (byte == 256) { /* there are too few, so all win */
        state->wanted = 0;
        return;
    }
    for (; state->counts[byte] < wanted; byte++)
        wanted -= state->counts[byte];
    state->wanted = state->counts[byte] == wanted ? 0 : wanted;
    if (place >= INDEX_BYTES)
        state->last.key ^= (u64)(255 - byte) << 8 * (place - INDEX_BYTES);
    else
        state->last.index ^= (255 - byte) << 8 * place;
}

DEVICE void find_last(LOCAL selection *state, GLOBAL const tiles_entry *units,
                      const tiles_selection *given)
{
    u32 item = local_id(0);
    if (item == 0) {
        tiles_entry last = {TILES_NO_KEY >> (64 - 8 * given->key_bytes), ~0u, 0};
        state->last = last;
        state->wanted = given->search.keep < given->search.ranking_units ? given->search.keep : 0;
        state->winners = 0;
    }
    group_barrier();

    /* No two windows have the same index, so the last byte settles it. */
    for (int place = given->key_bytes + INDEX_BYTES - 1; state->wanted > 0; place--) {
        for (u32 byte = item; byte < 256; byte += local_size(0))
            state->counts[byte] = 0;
        group_barrier();
        count_bytes(state, units, &given->search, place);
        group_barrier();
        for (u32 part = item; part < 16; part += local_size(0)) {
            u32 subtotal = 0;
            for (u32 byte = 0; byte < 16; byte++)
                subtotal += state->counts[16 * part + (byte + part) % 16];
            state->subtotals[part] = subtotal;
        }
        group_barrier();
        if (item == 0)
            choose_byte(state, place);
        group_barrier();
    }
}

/* If no launch follows, the winners' own best windows are the result. */
KERNEL void tiles_select(GLOBAL u8 *RESTRICT output, GLOBAL tiles_entry *RESTRICT tables,
                         tiles_selection given)
{
    SHARED selection state;
    const tiles_search *search = &given.search;
    u32 query = group_id(0) / search->rankings;
    u32 first = TILES_REMAINDER(group_id(0), search->rankings) * search->ranking_units;
    GLOBAL const tiles_entry *units = tables + query * search->query_units + first;
    find_last(&state, units, &given);

    tiles_entry bound = state.last;
    if (bound.key > search->cutoff)
        bound = loosest_bound(search);
    if (local_id(0) == 0)
        tables[search->bounds + group_id(0)] = bound;

    GLOBAL u32 *chosen = (GLOBAL u32 *)(tables + search->chosen) + group_id(0) * search->keep;
    u32 count = given.mode == TILES_LIST_ALL ? 0 : search->ranking_units;
    UNROLL_BY(4)
    for (u32 at = local_id(0); at < count; at += local_size(0)) {
        tiles_entry unit = units[at];
        if (!is_within(bound, unit.key, unit.index))
            continue;
        if (given.mode == TILES_LIST_CHOSEN)
            chosen[atomic_add_u32(&state.winners, 1)] = first + at;
        else
            *extend_list(output, &search->lists, query, 1) = unit;
    }
    group_barrier();
    for (u32 at = state.winners + local_id(0); at < search->keep && given.mode == TILES_LIST_CHOSEN;
         at += local_size(0))
        chosen[at] = TILES_NO_UNIT;
}
