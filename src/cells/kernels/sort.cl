/* One pass of a stable radix sort of 64-bit items, by the digit at `shift`: count each tile's
 * digits, scan those counts, and move the items. The counts are in order of digit and then of tile,
 * so that their scan is where each tile's share of each digit goes. */

#define TEAMS (GROUP / 32)

DEVICE u32 digit_of(u64 item, u32 shift)
{
    return (u32)(item >> shift) & (DIGITS - 1);
}

KERNEL GROUP_SIZE(GROUP) void count_digits(GLOBAL const u64 *RESTRICT items, u32 count, u32 shift,
                                           GLOBAL u32 *RESTRICT counts)
{
    SHARED u32 tally[DIGITS];
    for (u32 digit = local_id(0); digit < DIGITS; digit += GROUP)
        tally[digit] = 0;
    group_barrier();
    UNROLL
    for (int i = 0; i < PER_ITEM; i++) {
        u32 index = group_id(0) * TILE + i * GROUP + local_id(0);
        if (index < count)
            atomic_add_u32(tally + digit_of(items[index], shift), 1);
    }
    group_barrier();
    for (u32 digit = local_id(0); digit < DIGITS; digit += GROUP)
        counts[digit * group_count(0) + group_id(0)] = tally[digit];
}

/* Each team of 32 ranks a run of the tile, 32 items at a time. Lanes with the same digit meet in
 * that digit's word of `peers`, and the last of them adds their number to `seen`. Left to fit a
 * fifth group on a multiprocessor, the compiler would spill. */
KERNEL GROUP_SIZE_AND_COUNT(GROUP, 4) void move_items(GLOBAL const u64 *RESTRICT items, u32 count,
                                                      u32 shift, GLOBAL const i64 *RESTRICT places,
                                                      GLOBAL u64 *RESTRICT moved)
{
    SHARED u32 peers[TEAMS * DIGITS];
    SHARED u32 seen[TEAMS * DIGITS];
    u32 team = local_id(0) / 32;
    u32 lane = local_id(0) % 32;
    u32 first = group_id(0) * TILE + team * 32 * PER_ITEM + lane;
    u64 own[PER_ITEM];
    u32 ranks[PER_ITEM];
    UNROLL
    for (int i = 0; i < PER_ITEM; i++)
        own[i] = first + 32 * i < count ? items[first + 32 * i] : ~(u64)0;
    UNROLL
    for (int i = 0; i < TEAMS * DIGITS; i += GROUP)
        peers[i + local_id(0)] = seen[i + local_id(0)] = 0;

    UNROLL
    for (int i = 0; i < PER_ITEM; i++) {
        u32 word = team * DIGITS + digit_of(own[i], shift);
        group_barrier();
        atomic_or_u32(peers + word, 1U << lane);
        group_barrier();
        u32 same = peers[word];
        ranks[i] = seen[word] + count_ones(same & ((1U << lane) - 1));
        group_barrier();
        if (same >> lane == 1) {
            seen[word] = ranks[i] + 1;
            peers[word] = 0;
        }
    }
    group_barrier();

    for (u32 digit = local_id(0); digit < DIGITS; digit += GROUP) {
        u32 place = (u32)places[digit * group_count(0) + group_id(0)];
        UNROLL
        for (int other = 0; other < TEAMS; other++) {
            u32 next = place + seen[other * DIGITS + digit];
            seen[other * DIGITS + digit] = place;
            place = next;
        }
    }
    group_barrier();
    UNROLL
    for (int i = 0; i < PER_ITEM; i++) {
        if (first + 32 * i < count)
            moved[seen[team * DIGITS + digit_of(own[i], shift)] + ranks[i]] = own[i];
    }
}

/* A whole sort of a few items, in one launch: each one's place is the number that come before it.
 */
KERNEL GROUP_SIZE(GROUP) void sort_few(GLOBAL const u64 *RESTRICT items, u32 count,
                                       GLOBAL u64 *RESTRICT moved)
{
    u32 index = (u32)global_id(0);
    if (index >= count)
        return;
    u32 key = (u32)(items[index] >> 32);
    u32 place = 0;
    for (u32 other = 0; other < index; other++)
        place += (u32)(items[other] >> 32) <= key;
    for (u32 other = index + 1; other < count; other++)
        place += (u32)(items[other] >> 32) < key;
    moved[place] = items[index];
}
