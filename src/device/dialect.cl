/* Ferry's kernel dialect. This text precedes every kernel, and makes one source compile as
 * OpenCL C 1.2 and as CUDA. docs/kernels.md is its manual. */

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef signed char i8;
typedef short i16;
typedef int i32;

#if defined(__OPENCL_VERSION__) && COMPACT
#define UNROLL _Pragma("nounroll")
#define SIZE_OR_SPEED __attribute__((minsize))
#else
#define UNROLL _Pragma("unroll")
#define SIZE_OR_SPEED
#endif

#ifdef __OPENCL_VERSION__

#pragma OPENCL FP_CONTRACT OFF
#ifdef HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#if COMPUTE_CAPABILITY > 0
#define asm __asm__ /* strict OpenCL knows only this spelling, and NVRTC only the other */
#endif

typedef ulong u64;
typedef long i64;

#define KERNEL __kernel SIZE_OR_SPEED
#define GROUP_SIZE(items) __attribute__((reqd_work_group_size(items, 1, 1)))
#define GROUP_SIZE_AND_COUNT(items, groups) GROUP_SIZE(items)
#define DEVICE static inline __attribute__((always_inline)) SIZE_OR_SPEED
#define GLOBAL __global
#define CONSTANT __constant
#define LOCAL __local
#define SHARED __local
#define TABLE __constant
#define RESTRICT restrict

#define local_id(axis) ((u32)get_local_id(axis))
#define local_size(axis) ((u32)get_local_size(axis))
#define group_id(axis) ((u32)get_group_id(axis))
#define group_count(axis) ((u32)get_num_groups(axis))
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define atomic_add_u32(pointer, value) atomic_add((pointer), (u32)(value))
#define atomic_min_u32(pointer, value) atomic_min((pointer), (u32)(value))
#define atomic_max_u32(pointer, value) atomic_max((pointer), (u32)(value))
#define atomic_or_u32(pointer, value) atomic_or((pointer), (u32)(value))

#ifdef ON_OCLGRIND
/* Oclgrind splits the store of a vector literal into an undefined value and then each element, and
 * reports the first. A shuffle that changes nothing hides the literal from it. */
#define make_float2(x, y) shuffle((float2)((x), (y)), (uint2)(0, 1))
#define make_float4(x, y, z, w) shuffle((float4)((x), (y), (z), (w)), (uint4)(0, 1, 2, 3))
#define make_uint2(x, y) shuffle((uint2)((x), (y)), (uint2)(0, 1))
#else
#define make_float2(x, y) ((float2)((x), (y)))
#define make_float4(x, y, z, w) ((float4)((x), (y), (z), (w)))
#define make_uint2(x, y) ((uint2)((x), (y)))
#endif
#define make_uint4(x, y, z, w) ((uint4)((x), (y), (z), (w)))

#define bits_of_float(value) as_uint(value)
#define float_of_bits(bits) as_float(bits)
#define count_ones(bits) popcount((u32)(bits))
#define leading_zeros(bits) clz((u32)(bits))

#else /* CUDA */

typedef unsigned long long u64;
typedef long long i64;

#define KERNEL extern "C" __global__
#define GROUP_SIZE(items) __launch_bounds__(items)
#define GROUP_SIZE_AND_COUNT(items, groups) __launch_bounds__(items, groups)
#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define CONSTANT const
#define LOCAL
#define SHARED __shared__ __align__(16)
#define TABLE static __constant__ const
#define RESTRICT __restrict__

#define ALONG(vector, axis) ((axis) == 0 ? (vector).x : (axis) == 1 ? (vector).y : (vector).z)
#define local_id(axis) ALONG(threadIdx, axis)
#define local_size(axis) ALONG(blockDim, axis)
#define group_id(axis) ALONG(blockIdx, axis)
#define group_count(axis) ALONG(gridDim, axis)
#define group_barrier() __syncthreads()

#define atomic_add_u32(pointer, value) atomicAdd((pointer), (u32)(value))
#define atomic_min_u32(pointer, value) atomicMin((pointer), (u32)(value))
#define atomic_max_u32(pointer, value) atomicMax((pointer), (u32)(value))
#define atomic_or_u32(pointer, value) atomicOr((pointer), (u32)(value))

#define bits_of_float(value) __float_as_uint(value)
#define float_of_bits(bits) __uint_as_float(bits)
#define count_ones(bits) ((u32)__popc(bits))
#define leading_zeros(bits) ((u32)__clz(bits))

#define INFINITY float_of_bits(0x7f800000u)
#define NAN float_of_bits(0x7fc00000u)

#endif

#define global_id(axis) ((i64)group_id(axis) * local_size(axis) + local_id(axis))

/* Later words come only to those who ask for them, since a kernel written before them may have used
 * their names. */
#if defined(FERRY_DIALECT) && FERRY_DIALECT >= 2

#define PRAGMA_OF(words) _Pragma(#words)
#define NO_UNROLL _Pragma("unroll 1")
#if defined(__OPENCL_VERSION__) && COMPUTE_CAPABILITY == 0
#define NO_UNROLL_DO /* such a pragma on a `do` loop makes Mesa's rusticl abort */
#else
#define NO_UNROLL_DO NO_UNROLL
#endif
#if defined(__OPENCL_VERSION__) && COMPACT
#define UNROLL_BY(count) UNROLL
#else
#define UNROLL_BY(count) PRAGMA_OF(unroll count)
#endif

#ifdef __OPENCL_VERSION__

#define DEVICE_NOINLINE static __attribute__((noinline)) SIZE_OR_SPEED
#define SHARED_AT_LAUNCH __local uint4 *launch_shared
#define read_only(pointer) (*(pointer))
#define multiply_high(a, b) mul_hi((u32)(a), (u32)(b))
#define round_to_i32(value) convert_int_sat_rte((float)(value))
#define atomic_exchange_u32(pointer, value) atomic_xchg((pointer), (u32)(value))
#define atomic_compare_exchange_u32(pointer, expected, value) \
    atomic_cmpxchg((pointer), (u32)(expected), (u32)(value))

#else /* CUDA */

extern __shared__ uint4 launch_shared[];
#define DEVICE_NOINLINE static __device__ __noinline__
#define SHARED_AT_LAUNCH u32 launch_shared_bytes
#define read_only(pointer) __ldg(pointer)
#define multiply_high(a, b) __umulhi((u32)(a), (u32)(b))
#define round_to_i32(value) __float2int_rn(value)
#define atomic_exchange_u32(pointer, value) atomicExch((pointer), (u32)(value))
#define atomic_compare_exchange_u32(pointer, expected, value) \
    atomicCAS((pointer), (u32)(expected), (u32)(value))

#endif

#define shared_at_launch(type) ((LOCAL type *)launch_shared)

DEVICE u32 trailing_zeros(u32 bits)
{
    return count_ones(~bits & (bits - 1));
}

#endif
