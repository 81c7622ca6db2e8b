/* A kernel for each family of instructions. It uses every function of the family and writes up to
 * RESULTS words for each item, which must be the same with the instructions as without. */

/* Well-mixed bits, where about one byte in four is 0 or 255. */
DEVICE u32 noise(u32 stream)
{
    u32 bits = ((u32)global_id(0) * 16 + stream + 1) * 2654435761u;
    bits = (bits ^ bits >> 15) * 2246822519u;
    u32 extreme = 255u << 8 * (bits >> 30);
    return bits & 1 << 13 ? bits | extreme : bits & ~extreme;
}

KERNEL GROUP_SIZE(GROUP) void try_bytes(GLOBAL u32 *results)
{
    GLOBAL u32 *own = results + RESULTS * global_id(0);
    own[0] = bytes_sad(noise(0), noise(1), noise(2));
    own[1] = bytes_dot(noise(0), noise(1), noise(2));
    own[2] = bytes_distance(noise(0), noise(1));
    own[3] = bytes_window(noise(0), noise(1), local_id(0) % 4);
}

KERNEL GROUP_SIZE(GROUP) void try_teams(GLOBAL u32 *results)
{
    SHARED u32 passed[GROUP];
    TEAM(team, GROUP);
    GLOBAL u32 *own = results + RESULTS * global_id(0);
    own[0] = team_shuffle(team, noise(0), noise(1) % TEAM_SIZE);
    own[1] = team_shuffle_xor(team, noise(0), 21);
    own[2] = team_ballot(team, noise(0) & 1 << 9);
    own[3] = team_sum_before(team, noise(0));
    own[4] = team_sum(team, noise(0));
    own[5] = team_min(team, noise(0));
    own[6] = team_max(team, noise(0));
    own[7] = team_or(team, 1u << noise(0) % 31);
    passed[local_id(0)] = noise(0);
    team_barrier();
    own[8] = passed[local_id(0) ^ 7];
}

KERNEL GROUP_SIZE(GROUP) void try_matrix(GLOBAL u32 *results)
{
    MATRIX_TEAM(team, GROUP);
    const u32 a[4] = {noise(0), noise(1), noise(2), noise(3)};
    const u32 b[2] = {noise(4), noise(5)};
    u32 d[4] = {noise(6), noise(7), noise(8), noise(9)};
    team_product(team, d, a, b);
    UNROLL
    for (int i = 0; i < 4; i++)
        results[RESULTS * global_id(0) + i] = d[i];
}
