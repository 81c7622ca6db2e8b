/* The dialect's words for teams: runs of TEAM_SIZE consecutive items of a one-dimensional group,
 * which are called lanes and exchange values.
 *
 * With NATIVE_TEAMS a team is a warp, and goes its own way. The portable form passes values through
 * local memory between two barriers, so there every item of the group must make the same calls. */
#if defined(FERRY_DIALECT) && FERRY_DIALECT >= 2

/* A program for groups of fewer than 32 items may define a smaller power of two. */
#ifndef TEAM_SIZE
#define TEAM_SIZE 32
#elif TEAM_SIZE != 32
#undef NATIVE_TEAMS
#undef NATIVE_MATRIX
#endif

/* A team's own words of local memory, where the portable form needs any. */
typedef LOCAL u32 *team_handle;

#define TEAM_WITH_WORDS(name, items, words)     \
    SHARED u32 name##_words[(items) * (words)]; \
    team_handle name = name##_words + local_id(0) / TEAM_SIZE * TEAM_SIZE * (words)

/* At the top of a kernel whose groups have `items`. The second is for team_product too. */
#ifdef NATIVE_TEAMS
#define TEAM(name, items) team_handle name = 0
#else
#define TEAM(name, items) TEAM_WITH_WORDS(name, items, 1)
#endif
#ifdef NATIVE_MATRIX
#define MATRIX_TEAM(name, items) TEAM(name, items)
#else
#define MATRIX_TEAM(name, items) TEAM_WITH_WORDS(name, items, 6)
#endif

#define team_lane() (local_id(0) % TEAM_SIZE)

#ifdef NATIVE_TEAMS

/* What a lane wrote to local memory before this, the team's other lanes can read after it. */
DEVICE void team_barrier(void)
{
    asm volatile("bar.warp.sync -1;" : : : "memory");
}

/* The value that `lane` passes. */
DEVICE u32 team_shuffle(team_handle team, u32 value, u32 lane)
{
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(lane));
    return value;
}

/* The value that lane `team_lane() ^ mask` passes. */
DEVICE u32 team_shuffle_xor(team_handle team, u32 value, u32 mask)
{
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(mask));
    return value;
}

/* A bit for each lane that votes true. */
DEVICE u32 team_ballot(team_handle team, bool vote)
{
    u32 votes;
    asm volatile("{ .reg .pred yes; setp.ne.u32 yes, %1, 0; vote.sync.ballot.b32 %0, yes, -1; }"
                 : "=r"(votes)
                 : "r"((u32)vote));
    return votes;
}

/* The sum of the values of the lanes below this one. */
DEVICE u32 team_sum_before(team_handle team, u32 value)
{
    u32 sum = value;
    UNROLL
    for (u32 apart = 1; apart < TEAM_SIZE; apart *= 2) {
        u32 lower = team_shuffle(team, sum, team_lane() - apart);
        sum += team_lane() >= apart ? lower : 0;
    }
    return sum - value;
}

#define TEAM_REDUCE(team, value, combine)                             \
    UNROLL                                                            \
    for (u32 apart = 1; apart < TEAM_SIZE; apart *= 2) {              \
        value = combine(value, team_shuffle_xor(team, value, apart)); \
    }

#else

DEVICE void team_barrier(void)
{
    group_barrier();
}

DEVICE u32 team_shuffle(team_handle team, u32 value, u32 lane)
{
    team[team_lane()] = value;
    team_barrier();
    value = team[lane % TEAM_SIZE];
    team_barrier();
    return value;
}

DEVICE u32 team_shuffle_xor(team_handle team, u32 value, u32 mask)
{
    return team_shuffle(team, value, team_lane() ^ mask);
}

DEVICE u32 team_sum_before(team_handle team, u32 value)
{
    team[team_lane()] = value;
    team_barrier();
    u32 sum = 0;
    for (u32 lane = 0; lane < TEAM_SIZE; lane++)
        sum += lane < team_lane() ? team[lane] : 0;
    team_barrier();
    return sum;
}

#define TEAM_REDUCE(team, value, combine)        \
    team[team_lane()] = value;                   \
    team_barrier();                              \
    value = team[0];                             \
    for (u32 lane = 1; lane < TEAM_SIZE; lane++) \
        value = combine(value, team[lane]);      \
    team_barrier();

#endif

/* Each lane gets the sum, the least, the greatest or the union of all the lanes' values. */
#if defined(NATIVE_TEAMS) && COMPUTE_CAPABILITY >= 80

DEVICE u32 team_sum(team_handle team, u32 value)
{
    asm volatile("redux.sync.add.u32 %0, %0, -1;" : "+r"(value));
    return value;
}

DEVICE u32 team_min(team_handle team, u32 value)
{
    asm volatile("redux.sync.min.u32 %0, %0, -1;" : "+r"(value));
    return value;
}

DEVICE u32 team_max(team_handle team, u32 value)
{
    asm volatile("redux.sync.max.u32 %0, %0, -1;" : "+r"(value));
    return value;
}

DEVICE u32 team_or(team_handle team, u32 value)
{
    asm volatile("redux.sync.or.b32 %0, %0, -1;" : "+r"(value));
    return value;
}

#else

#define TEAM_ADD(a, b) ((a) + (b))
#define TEAM_OR(a, b) ((a) | (b))

DEVICE u32 team_sum(team_handle team, u32 value)
{
    TEAM_REDUCE(team, value, TEAM_ADD)
    return value;
}

DEVICE u32 team_min(team_handle team, u32 value)
{
    TEAM_REDUCE(team, value, min)
    return value;
}

DEVICE u32 team_max(team_handle team, u32 value)
{
    TEAM_REDUCE(team, value, max)
    return value;
}

DEVICE u32 team_or(team_handle team, u32 value)
{
    TEAM_REDUCE(team, value, TEAM_OR)
    return value;
}

#endif

#ifndef NATIVE_TEAMS
DEVICE u32 team_ballot(team_handle team, bool vote)
{
    return team_or(team, (u32)vote << team_lane());
}
#endif

/* D += A B, for a 16 x 32 matrix A and a 32 x 8 matrix B of unsigned bytes. The sums wrap at 2^32.
 * Each lane holds a part of each matrix. With g = lane / 4 and t = lane % 4, and each word holding
 * four consecutive k with the first in its low byte:
 *
 *     a[0]  A[g][4t...]      a[2]  A[g][16 + 4t...]        b[0]  B[4t...][g]
 *     a[1]  A[g + 8][4t...]  a[3]  A[g + 8][16 + 4t...]    b[1]  B[16 + 4t...][g]
 *
 *     d[0]  D[g][2t]         d[1]  D[g][2t + 1]
 *     d[2]  D[g + 8][2t]     d[3]  D[g + 8][2t + 1]
 */
#if TEAM_SIZE == 32
DEVICE void team_product(team_handle team, u32 d[4], const u32 a[4], const u32 b[2])
{
#if defined(NATIVE_MATRIX) && COMPUTE_CAPABILITY >= 80
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32"
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#elif defined(NATIVE_MATRIX)
    UNROLL
    for (int part = 0; part < 4; part++) /* Turing multiplies a quarter of A at a time */
        asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32"
                     " {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+r"(d[part % 2 * 2]), "+r"(d[part % 2 * 2 + 1])
                     : "r"(a[part]), "r"(b[part / 2]));
#else
    /* Each of A's 16 rows, then each of B's 8 columns, becomes 8 words of local memory. */
    u32 g = team_lane() / 4;
    u32 t = team_lane() % 4;
    UNROLL
    for (int part = 0; part < 2; part++) {
        team[8 * g + 4 * part + t] = a[2 * part];
        team[8 * (g + 8) + 4 * part + t] = a[2 * part + 1];
        team[8 * (g + 16) + 4 * part + t] = b[part];
    }
    team_barrier();
    for (u32 k = 0; k < 8; k++) {
        UNROLL
        for (int i = 0; i < 4; i++)
            d[i] =
                bytes_dot(team[8 * (g + i / 2 * 8) + k], team[8 * (16 + 2 * t + i % 2) + k], d[i]);
    }
    team_barrier();
#endif
}
#endif

#endif
