/* The best `keep` windows of each span of a map, by radix selection.
 *
 * A work-group finds its span's last winner a byte at a time: the bytes of its key and then, if
 * keys tie, those of its index. So the set of winners is always the same, though their order in
 * the output is not; the host sorts them. A ranking that is longer than a span takes further
 * launches, over the winners of the one before.
 *
 * Defines: GROUP, and CACHED, the number of keys that stay in local memory between passes. */

#define NO_KEY (~(u64)0)

typedef struct selection {
    u32 counts[256]; /* of each value of the byte in hand */
    u32 subtotals[16];
    /* The last winner, with ones for the bytes that are not yet known. */
    u64 key;
    u32 index;
    u32 wanted; /* among the windows that agree with the known bytes; 0 once it is settled */
    u32 winners;
    u32 first_place;
} selection;

DEVICE u64 read_key(GLOBAL const u8 *source, const tiles_select_layout *layout, u32 at)
{
    if (layout->source == TILES_ENTRIES)
        return ((GLOBAL const tiles_entry *)source)[at].key;
    bool wide = layout->key_bytes == 8;
    u64 key = wide ? ((GLOBAL const u64 *)source)[at] : ((GLOBAL const u32 *)source)[at];
    if (layout->source == TILES_FLOATS) {
        u64 top = (u64)1 << (wide ? 63 : 31);
        u64 infinity = wide ? (u64)0x7ff << 52 : 0x7f800000;
        u64 magnitude = key & (top - 1);
        if (magnitude > infinity)
            return NO_KEY;
        key = (key ^ layout->sign) & top ? top - magnitude : top + magnitude;
    }
    return key <= layout->cutoff ? key : NO_KEY;
}

DEVICE u32 read_index(GLOBAL const u8 *source, const tiles_select_layout *layout, u32 at)
{
    return layout->source == TILES_ENTRIES ? ((GLOBAL const tiles_entry *)source)[at].index : at;
}

/* Counts byte `place` of the windows that agree with the bytes above it. Neighbouring scores often
 * share a byte, so a work-item saves up its count until the byte changes. */
DEVICE void count_bytes(LOCAL selection *state, LOCAL const u64 *cache, GLOBAL const u8 *source,
                        const tiles_select_layout *layout, u32 first, u32 length, int place)
{
    bool of_key = place >= TILES_INDEX_BYTES;
    int shift = 8 * (of_key ? place - TILES_INDEX_BYTES : place);
    u64 last_key = state->key;
    u64 known = (of_key ? last_key : state->index) >> shift >> 8;
    u32 byte = 0;
    u32 count = 0;
    for (u32 at = local_id(0); at < length; at += GROUP) {
        u64 key = at < CACHED ? cache[at] : read_key(source, layout, first + at);
        if (key == NO_KEY || (!of_key && key != last_key))
            continue;
        u64 leading = (of_key ? key : read_index(source, layout, first + at)) >> shift;
        if (leading >> 8 != known)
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
        state->winners -= wanted;
        state->wanted = 0;
        return;
    }
    for (; state->counts[byte] < wanted; byte++)
        wanted -= state->counts[byte];
    state->wanted = state->counts[byte] == wanted ? 0 : wanted;
    if (place >= TILES_INDEX_BYTES)
        state->key ^= (u64)(255 - byte) << 8 * (place - TILES_INDEX_BYTES);
    else
        state->index ^= (255 - byte) << 8 * place;
}

KERNEL GROUP_SIZE(GROUP) void tiles_select(GLOBAL const u8 *RESTRICT source,
                                           GLOBAL tiles_entry *RESTRICT winners,
                                           GLOBAL u32 *RESTRICT list_length,
                                           tiles_select_layout layout)
{
    SHARED u64 cache[CACHED];
    SHARED selection state;
    SHARED u32 placed;
    u32 item = local_id(0);
    u32 start = TILES_REMAINDER(group_id(0), layout.spans) * layout.span;
    u32 first = group_id(0) / layout.spans * layout.ranking_length + start;
    u32 length = min(layout.span, layout.ranking_length - start);

    for (u32 at = item; at < min(length, (u32)CACHED); at += GROUP)
        cache[at] = read_key(source, &layout, first + at);
    if (item == 0) {
        state.key = NO_KEY >> (64 - 8 * layout.key_bytes);
        state.index = (1u << 8 * TILES_INDEX_BYTES) - 1;
        state.wanted = layout.keep;
        state.winners = layout.keep;
        placed = 0;
    }
    group_barrier();

    /* No two windows have the same index, so the last byte settles it. */
    for (int place = layout.key_bytes + TILES_INDEX_BYTES - 1; state.wanted > 0; place--) {
        for (u32 byte = item; byte < 256; byte += GROUP)
            state.counts[byte] = 0;
        group_barrier();
        count_bytes(&state, cache, source, &layout, first, length, place);
        group_barrier();
        for (u32 part = item; part < 16; part += GROUP) {
            u32 subtotal = 0;
            for (u32 byte = 0; byte < 16; byte++)
                subtotal += state.counts[16 * part + (byte + part) % 16];
            state.subtotals[part] = subtotal;
        }
        group_barrier();
        if (item == 0)
            choose_byte(&state, place);
        group_barrier();
    }

    if (item == 0)
        state.first_place =
            layout.appends ? atomic_add_u32(list_length, state.winners) : group_id(0) * layout.keep;
    group_barrier();
    for (u32 at = item; at < length && state.winners > 0; at += GROUP) {
        u64 key = at < CACHED ? cache[at] : read_key(source, &layout, first + at);
        if (key == NO_KEY || key > state.key)
            continue;
        tiles_entry entry = {key, read_index(source, &layout, first + at), layout.query};
        if (key < state.key || entry.index <= state.index)
            winners[state.first_place + atomic_add_u32(&placed, 1)] = entry;
    }
    tiles_entry nothing = {NO_KEY, 0, 0};
    for (u32 at = state.winners + item; at < layout.keep && !layout.appends; at += GROUP)
        winners[state.first_place + at] = nothing;
}
