// As much of CUDA C++ as the kernel dialect uses, for the host's compiler. It includes no system
// header, which keeps compiling quick and leaves the kernels as few names as NVRTC does.

#include "kernel_interface.h"

static host_state state_on_host;

#include "ptx_on_host.hpp"

#define threadIdx state_on_host.item
#define blockIdx state_on_host.group
#define blockDim state_on_host.group_size
#define gridDim state_on_host.group_count
#define __syncthreads() state_on_host.barrier()

#define __global__
#define __device__
#define __constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Groups run one after another, so they can take turns with one section of the program.
#define __shared__ static __attribute__((section("shared_memory")))

__shared__ __attribute__((used)) char section_is_never_empty;
extern "C" __attribute__((visibility("hidden"))) char __start_shared_memory[];
extern "C" __attribute__((visibility("hidden"))) char __stop_shared_memory[];

#define VECTORS(name, type)                                              \
    struct alignas(2 * sizeof(type)) name##2                             \
    {                                                                    \
        type x, y;                                                       \
    };                                                                   \
    struct alignas(4 * sizeof(type)) name##4                             \
    {                                                                    \
        type x, y, z, w;                                                 \
    };                                                                   \
    static inline name##2 make_##name##2(type x, type y)                 \
    {                                                                    \
        return {x, y};                                                   \
    }                                                                    \
    static inline name##4 make_##name##4(type x, type y, type z, type w) \
    {                                                                    \
        return {x, y, z, w};                                             \
    }
VECTORS(float, float)
VECTORS(int, int)
VECTORS(uint, unsigned)
VECTORS(short, short)
VECTORS(ushort, unsigned short)
VECTORS(char, signed char)
VECTORS(uchar, unsigned char)

#define MATHS(name, parameters, arguments)                                                  \
    template <class T> static inline T name parameters                                      \
    {                                                                                       \
        return sizeof(T) == 4 ? __builtin_##name##f arguments : __builtin_##name arguments; \
    }
MATHS(fabs, (T x), (x))
MATHS(sqrt, (T x), (x))
MATHS(floor, (T x), (x))
MATHS(ceil, (T x), (x))
MATHS(rint, (T x), (x))
MATHS(sin, (T x), (x))
MATHS(cos, (T x), (x))
MATHS(exp, (T x), (x))
MATHS(log, (T x), (x))
MATHS(fmin, (T x, T y), (x, y))
MATHS(fmax, (T x, T y), (x, y))
MATHS(copysign, (T x, T y), (x, y))
MATHS(fma, (T x, T y, T z), (x, y, z))

// clang-format off
#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)
template <class T> static inline T abs(T x) { return x < 0 ? -x : x; }
template <class A, class B> static inline auto min(A a, B b) { return b < a ? +b : +a; }
template <class A, class B> static inline auto max(A a, B b) { return a < b ? +b : +a; }

#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
static inline int __popc(unsigned x) { return __builtin_popcount(x); }
static inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
static inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static inline int __float2int_rn(float x) { return x != x ? 0 : x >= 0x1p31f ? 0x7fffffff : (int)rint(fmax(x, -0x1p31f)); }
template <class T> static inline T __ldg(const T *p) { return *p; }

// Only one work-item runs at a time.
static inline unsigned replace_on_host(unsigned *p, unsigned v) { unsigned old = *p; *p = v; return old; }
static inline unsigned atomicAdd(unsigned *p, unsigned v) { return replace_on_host(p, *p + v); }
static inline unsigned atomicMin(unsigned *p, unsigned v) { return replace_on_host(p, min(*p, v)); }
static inline unsigned atomicMax(unsigned *p, unsigned v) { return replace_on_host(p, max(*p, v)); }
static inline unsigned atomicOr(unsigned *p, unsigned v) { return replace_on_host(p, *p | v); }
static inline unsigned atomicExch(unsigned *p, unsigned v) { return replace_on_host(p, v); }
static inline unsigned atomicCAS(unsigned *p, unsigned e, unsigned v) { return replace_on_host(p, *p == e ? v : *p); }
// clang-format on

// A kernel's type gives its parameters, and a function that unpacks them.
template <class T> constexpr bool is_pointer_on_host = false;
template <class T> constexpr bool is_pointer_on_host<T *> = true;

template <auto kernel> struct on_host;
template <class... Parameters, void (*kernel)(Parameters...)> struct on_host<kernel> {
    struct call {
        call(Parameters... values)
        {
            kernel(values...);
        }
    };

    static void run(void **arguments)
    {
        call{*static_cast<Parameters *>(*arguments++)...}; // braces evaluate from left to right
    }

    static constexpr host_kernel describe(const char *name)
    {
        return {name,
                run,
                sizeof...(Parameters),
                {sizeof(Parameters)...},
                {is_pointer_on_host<Parameters>...}};
    }
};

#define KERNEL_ON_HOST(name) on_host<name>::describe(#name),
#define MODULE_ON_HOST(kernels)                                                            \
    static const host_kernel kernels_on_host[] = {kernels{}};                              \
    extern "C" __attribute__((visibility("default"))) const host_module module_on_host = { \
        &state_on_host, kernels_on_host, __start_shared_memory, __stop_shared_memory};
