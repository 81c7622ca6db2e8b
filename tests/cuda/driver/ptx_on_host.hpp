// The PTX instructions that the dialect uses, as NVIDIA's "Parallel Thread Execution ISA" defines
// them. They share no code with the dialect's portable forms. translate.c writes the calls.

namespace ptx
{

typedef unsigned b32;

// An instruction's result, spoilt if a test has planted a fault in that instruction.
static inline b32 result(const char *instruction, b32 value)
{
    const char *faulty = state_on_host.faulty_instruction;
    if (!faulty)
        return value;
    while (*faulty && *faulty == *instruction)
        faulty++, instruction++;
    return value ^ (*faulty == '\0' && state_on_host.lane == 17);
}

static inline int byte(b32 word, int index)
{
    return word >> 8 * index & 0xff;
}

static inline b32 byte_distance(b32 a, b32 b, int index)
{
    return __builtin_abs(byte(a, index) - byte(b, index));
}

static inline void vabsdiff4_u32_u32_u32_add(b32 &d, b32 a, b32 b, b32 c)
{
    for (int i = 0; i < 4; i++)
        c += byte_distance(a, b, i);
    d = result("vabsdiff4", c);
}

// The default mask takes all four bytes from the result, and none from the last operand.
static inline void vabsdiff4_u32_u32_u32(b32 &d, b32 a, b32 b, b32)
{
    b32 merged = 0;
    for (int i = 0; i < 4; i++)
        merged |= byte_distance(a, b, i) << 8 * i;
    d = result("vabsdiff4", merged);
}

static inline void dp4a_u32_u32(b32 &d, b32 a, b32 b, b32 c)
{
    for (int i = 0; i < 4; i++)
        c += byte(a, i) * byte(b, i);
    d = result("dp4a", c);
}

static inline void shf_r_wrap_b32(b32 &d, b32 a, b32 b, b32 c)
{
    b32 n = c & 0x1f;
    d = result("shf.r", n == 0 ? a : b << (32 - n) | a >> n);
}

static inline void setp_ne_u32(bool &p, b32 a, b32 b)
{
    p = a != b;
}

// Only whole warps meet here.
static inline const offer *meet(const char *instruction, b32 membermask, offer own)
{
    if (membermask != 0xffffffff)
        __builtin_trap();
    return state_on_host.meet(instruction, own);
}

static inline void bar_warp_sync(b32 membermask)
{
    meet("bar.warp.sync", membermask, {});
}

// `c` holds a clamp in its low bits and a mask of segments from bit 8. A lane whose source is out
// of range keeps its own value.
static inline b32 shuffle(b32 a, b32 source, b32 c, b32 membermask)
{
    b32 lane = state_on_host.lane;
    b32 segments = c >> 8 & 0x1f;
    b32 last = (lane & segments) | (c & 0x1f & ~segments);
    const offer *lanes = meet("shfl.sync", membermask, {{a}});
    return result("shfl", lanes[source <= last ? source : lane].words[0]);
}

static inline void shfl_sync_idx_b32(b32 &d, b32 a, b32 b, b32 c, b32 membermask)
{
    b32 segments = c >> 8 & 0x1f;
    d = shuffle(a, (state_on_host.lane & segments) | (b & 0x1f & ~segments), c, membermask);
}

static inline void shfl_sync_bfly_b32(b32 &d, b32 a, b32 b, b32 c, b32 membermask)
{
    d = shuffle(a, state_on_host.lane ^ (b & 0x1f), c, membermask);
}

static inline void vote_sync_ballot_b32(b32 &d, bool a, b32 membermask)
{
    const offer *lanes = meet("vote.sync", membermask, {{a}});
    b32 votes = 0;
    for (int lane = 0; lane < WARP; lane++)
        votes |= lanes[lane].words[0] << lane;
    d = result("vote", votes);
}

#define REDUX(name, combined)                                           \
    static inline void redux_sync_##name(b32 &d, b32 a, b32 membermask) \
    {                                                                   \
        const offer *lanes = meet("redux.sync", membermask, {{a}});     \
        b32 x = lanes[0].words[0];                                      \
        for (int lane = 1; lane < WARP; lane++) {                       \
            b32 y = lanes[lane].words[0];                               \
            x = (combined);                                             \
        }                                                               \
        d = result("redux", x);                                         \
    }
REDUX(add_u32, x + y)
REDUX(min_u32, x < y ? x : y)
REDUX(max_u32, x < y ? y : x)
REDUX(or_b32, x | y)
#undef REDUX

// Vector operands, which PTX writes in braces as C++ does.
template <int N> struct in {
    b32 at[N];
};

template <int N> struct out {
    template <class... Words> out(Words &...words) : at{&words...}
    {
    }
    b32 *at[N];
};

// From "Matrix Fragments for mma.m16n8k32" and "mma.m8n8k16", with groupID = lane >> 2 and
// threadID_in_group = lane % 4, for element i of a lane's fragment:
//
//     A  row = groupID, + 8 if i is 4 to 7 or 12 to 15
//        col = threadID_in_group * 4 + (i & 3), + 16 if i >= 8
//     B  row = threadID_in_group * 4 + (i & 3), + 16 if i >= 4;   col = groupID
//     C  row = groupID, + 8 if i >= 2;   col = threadID_in_group * 2 + (i & 1)
//
// These two find the lane and the element that hold a place. B's words follow A's four.
static inline int element_of_a(const offer *lanes, int row, int col)
{
    int i = (col & 3) + (row >= 8 ? 4 : 0) + (col >= 16 ? 8 : 0);
    return byte(lanes[row % 8 * 4 + col % 16 / 4].words[i / 4], i % 4);
}

static inline int element_of_b(const offer *lanes, int row, int col)
{
    int i = (row & 3) + (row >= 16 ? 4 : 0);
    return byte(lanes[col * 4 + row % 16 / 4].words[4 + i / 4], i % 4);
}

template <int N> static void multiply(const out<N> &d, offer own, in<N> c, int depth)
{
    const offer *lanes = meet("mma.sync", 0xffffffff, own);
    for (int i = 0; i < N; i++) {
        int row = (state_on_host.lane >> 2) + (i >= 2 ? 8 : 0);
        int col = state_on_host.lane % 4 * 2 + (i & 1);
        b32 sum = c.at[i];
        for (int k = 0; k < depth; k++)
            sum += element_of_a(lanes, row, k) * element_of_b(lanes, k, col);
        *d.at[i] = result("mma", sum);
    }
}

static inline void mma_sync_aligned_m16n8k32_row_col_s32_u8_u8_s32(out<4> d, in<4> a, in<2> b,
                                                                   in<4> c)
{
    multiply(d, {{a.at[0], a.at[1], a.at[2], a.at[3], b.at[0], b.at[1]}}, c, 32);
}

static inline void mma_sync_aligned_m8n8k16_row_col_s32_u8_u8_s32(out<2> d, in<1> a, in<1> b,
                                                                  in<2> c)
{
    multiply(d, {{a.at[0], 0, 0, 0, b.at[0]}}, c, 16);
}

} // namespace ptx
