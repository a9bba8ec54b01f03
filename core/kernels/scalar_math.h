// Scalar maths, stated once. Eager kernels include this file and generated kernels embed its text,
// so it includes nothing, and has a guard where other headers have a pragma.
#ifndef EDGEFUSE_SCALAR_MATH_H
#define EDGEFUSE_SCALAR_MATH_H

#ifdef __CUDACC__
#define EF_INLINE __host__ __device__ __forceinline__
#else
#define EF_INLINE inline __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define EF_LIBM(name) ::name
#else
#define EF_LIBM(name) __builtin_##name
#endif

namespace edgefuse::math {

using U32 = unsigned int;
using U64 = unsigned long long;

// clang-format off
template <class T> EF_INLINE T neg(T x) { return -x; }
template <class T> EF_INLINE T abs(T x) { return x < T(0) ? -x : x; }
template <class T> EF_INLINE T add(T a, T b) { return a + b; }
template <class T> EF_INLINE T sub(T a, T b) { return a - b; }
template <class T> EF_INLINE T mul(T a, T b) { return a * b; }
template <class T> EF_INLINE T div(T a, T b) { return a / b; }
template <class T> EF_INLINE bool is_nan(T x) { return x != x; }  // NOLINT(misc-redundant-expression)
template <class T> EF_INLINE T maximum(T a, T b) { return a > b || is_nan(a) ? a : b; }
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
EF_INLINE float maximum(float a, float b) { asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
#endif
template <class T> EF_INLINE T minimum(T a, T b) { return a < b || is_nan(a) ? a : b; }
template <class T> EF_INLINE bool less(T a, T b) { return a < b; }
template <class T> EF_INLINE bool less_equal(T a, T b) { return a <= b; }
template <class T> EF_INLINE bool equal(T a, T b) { return a == b; }
template <class T> EF_INLINE T where(bool condition, T a, T b) { return condition ? a : b; }
template <class T> EF_INLINE T bit_and(T a, T b) { return T(int(a) & int(b)); }
EF_INLINE bool logical_not(bool x) { return !x; }
EF_INLINE bool logical_and(bool a, bool b) { return a && b; }
EF_INLINE bool logical_or(bool a, bool b) { return a || b; }

EF_INLINE float log(float x) { return EF_LIBM(logf)(x); }
EF_INLINE double log(double x) { return EF_LIBM(log)(x); }
EF_INLINE float log1p(float x) { return EF_LIBM(log1pf)(x); }
EF_INLINE double log1p(double x) { return EF_LIBM(log1p)(x); }
EF_INLINE float erf(float x) { return EF_LIBM(erff)(x); }
EF_INLINE double erf(double x) { return EF_LIBM(erf)(x); }
EF_INLINE float sqrt(float x) { return EF_LIBM(sqrtf)(x); }
EF_INLINE double sqrt(double x) { return EF_LIBM(sqrt)(x); }
EF_INLINE float sin(float x) { return EF_LIBM(sinf)(x); }
EF_INLINE double sin(double x) { return EF_LIBM(sin)(x); }
EF_INLINE float cos(float x) { return EF_LIBM(cosf)(x); }
EF_INLINE double cos(double x) { return EF_LIBM(cos)(x); }
EF_INLINE float acos(float x) { return EF_LIBM(acosf)(x); }
EF_INLINE double acos(double x) { return EF_LIBM(acos)(x); }
EF_INLINE float atan2(float y, float x) { return EF_LIBM(atan2f)(y, x); }
EF_INLINE double atan2(double y, double x) { return EF_LIBM(atan2)(y, x); }
EF_INLINE float floor(float x) { return EF_LIBM(floorf)(x); }
EF_INLINE double floor(double x) { return EF_LIBM(floor)(x); }
EF_INLINE float round(float x) { return EF_LIBM(rintf)(x); }
EF_INLINE double round(double x) { return EF_LIBM(rint)(x); }
EF_INLINE float fmod(float a, float b) { return EF_LIBM(fmodf)(a, b); }
EF_INLINE double fmod(double a, double b) { return EF_LIBM(fmod)(a, b); }
// Both divisors would trap: 0 is reported elsewhere, and -1 overflows with the least integer.
template <class T> EF_INLINE T fmod(T a, T b) { return b == 0 || b == -1 ? 0 : a % b; }
template <class T> EF_INLINE T remainder(T a, T b) {
  const T rest = fmod(a, b);
  return rest != T(0) && (rest < T(0)) != (b < T(0)) ? rest + b : rest;
}
EF_INLINE float pow(float a, float b) { return EF_LIBM(powf)(a, b); }
EF_INLINE double pow(double a, double b) { return EF_LIBM(pow)(a, b); }
EF_INLINE double exp(double x) { return EF_LIBM(exp)(x); }
EF_INLINE double expm1(double x) { return EF_LIBM(expm1)(x); }
EF_INLINE double tanh(double x) { return EF_LIBM(tanh)(x); }

/// a * b + c, in one rounding where the processor has that.
template <class T> EF_INLINE T multiply_add(T a, T b, T c) { return a * b + c; }
#if defined(__CUDA_ARCH__) || defined(__FP_FAST_FMAF)
EF_INLINE float multiply_add(float a, float b, float c) { return EF_LIBM(fmaf)(a, b, c); }
#endif
// clang-format on

#ifdef __CUDA_ARCH__
EF_INLINE float exp(float x) { return ::expf(x); }
// Under half the instructions of expm1f, which would bound a kernel that ends in ELU.
EF_INLINE float expm1(float x) {
  float series = fmaf(x, 1.f / 5040, 1.f / 720);
  series = fmaf(x, fmaf(x, series, 1.f / 120), 1.f / 24);
  series = fmaf(x, fmaf(x, series, 1.f / 6), 1.f / 2);
  float power = 0;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * 1.44269504f));
  return fabsf(x) < 0.5f ? fmaf(x * x, series, x) : power - 1.f;
}
EF_INLINE float tanh(float x) { return ::tanhf(x); }
// A division has a branch, which would make a thread take its channels one at a time.
EF_INLINE float sigmoid(float x) { return __fdividef(1.f, 1.f + ::expf(-x)); }
EF_INLINE float float_from_bits(int bits) { return __int_as_float(bits); }
EF_INLINE U32 bits_of(float value) { return __float_as_uint(value); }
#else
// A call to libm would keep the loop around it from being vectorised, so on the CPU the three
// functions that attention layers apply to every edge are spelled out. Each is within 4e-7 of the
// true value, relatively.

EF_INLINE float float_from_bits(int bits) {
  float value = 0;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

EF_INLINE U32 bits_of(float value) {
  U32 bits = 0;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

// exp(x) is 2^n (1 + rest), for x from -86.5 on. 2^128 is no float, so `scale` is 2^(n - 1).
struct Exponential {
  float scale;
  float rest;

  EF_INLINE explicit Exponential(float x) {
    const float bounded = x > 89.f ? 89.f : x;
    const float rounder = 12582912.f;  // 1.5 * 2^23: adding it leaves n in the lowest bits.
    const float shifted = multiply_add(bounded, 1.44269504f, rounder);
    const float n = shifted - rounder;
    // ln(2) comes in two parts, and then Taylor's series for |r| <= ln(2) / 2.
    const float r = multiply_add(n, 2.12194440e-4f, multiply_add(n, -0.693359375f, bounded));
    const float square = r * r;
    const float high = multiply_add(square, multiply_add(r, 1.f / 5040, 1.f / 720),
                                    multiply_add(r, 1.f / 120, 1.f / 24));
    rest = multiply_add(square, multiply_add(square, high, multiply_add(r, 1.f / 6, 1.f / 2)), r);
    scale = float_from_bits(static_cast<int>((bits_of(shifted) + 126) << 23));
  }
};

// Results too small to be normal become 0.
EF_INLINE float exp(float x) {
  const Exponential parts(x);
  const float result = multiply_add(parts.rest, parts.scale, parts.scale) * 2.f;
  return x < -86.5f ? 0.f : result;
}

EF_INLINE float expm1(float x) {
  const Exponential parts(x < -86.5f ? -86.5f : x);
  return multiply_add(parts.rest, parts.scale, parts.scale - 0.5f) * 2.f;
}

EF_INLINE float tanh(float x) {
  const float grown = expm1(2.f * minimum(abs(x), 10.f));
  const float magnitude = grown / (grown + 2.f);
  return x < 0.f ? -magnitude : magnitude;
}
#endif

// clang-format off
template <class T> EF_INLINE T sigmoid(T x) { return T(1) / (T(1) + exp(-x)); }
template <class T> EF_INLINE T leaky_relu(T x, T slope) { return where(x > T(0), x, x * slope); }
template <class T> EF_INLINE T elu(T x, T alpha) { return where(x > T(0), x, alpha * expm1(x)); }
// clang-format on

// NVRTC has no INFINITY.
EF_INLINE float infinity() { return float_from_bits(0x7f800000); }

/// The upper half of a float: a way to store it, never to compute.
struct Bf16 {
  unsigned short bits;

  Bf16() = default;
  /// Rounds to the nearest, and ties to even.
  EF_INLINE explicit Bf16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const U32 all = bits_of(value);
    bits = is_nan(value) ? 0x7fff : (all + 0x7fff + (all >> 16 & 1)) >> 16;
#endif
  }
  EF_INLINE explicit operator float() const {
    return float_from_bits(static_cast<int>(static_cast<U32>(bits) << 16));
  }
};

/// IEEE 754 half precision: a sign, 5 bits of exponent and 10 of fraction. It too only stores.
struct Half {
  unsigned short bits;

  Half() = default;
  /// Rounds to the nearest, and ties to even.
  EF_INLINE explicit Half(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const U32 magnitude = bits_of(value) & 0x7fffffff;
    U32 rest = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    // Floats near 0.5 lie as far apart as the subnormal halves do.
    if (magnitude < 113U << 23) rest = bits_of(abs(value) + 0.5f) - bits_of(0.5f);
    if (magnitude >= 143U << 23) rest = is_nan(value) ? 0x7fff : 0x7c00;
    bits = (bits_of(value) >> 16 & 0x8000) | rest;
#endif
  }
  EF_INLINE explicit operator float() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const int rest = bits & 0x7fff;
    const float magnitude =
        rest < 0x400 ? static_cast<float>(rest) * 0x1p-24f
                     : float_from_bits((rest << 13) + ((rest < 0x7c00 ? 112 : 224) << 23));
    return bits == rest ? magnitude : -magnitude;
#endif
  }
};

/// SplitMix64's finaliser: makes a random op's key from the generator's counter.
EF_INLINE U64 random_key(U64 counter) {
  U64 z = counter * 0x9e3779b97f4a7c15ull;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
  return z ^ (z >> 31);
}

/// One element's 24 random bits, the same on every device. It stays in 32-bit arithmetic, which
/// vectorises; half of the key enters between the two rounds, so no op's draws are a shifted copy
/// of another's.
template <class Position>
EF_INLINE int random_bits(U64 key, Position position) {
  U32 x = static_cast<U32>(position) + static_cast<U32>(key);
  x = (x ^ (x >> 16)) * 0x21f0aaadu;
  x ^= static_cast<U32>(key >> 32);
  if constexpr (sizeof(Position) > 4) x ^= static_cast<U32>(position >> 32) * 0x9e3779b9u;
  x = (x ^ (x >> 15)) * 0x735a2d97u;
  x ^= x >> 15;
  return static_cast<int>(x >> 8);
}

constexpr int kDraws = 1 << 24;

/// Those bits as a draw in [0, 1).
EF_INLINE float uniform(int bits) { return static_cast<float>(bits) * (1.f / kDraws); }

/// What dropout multiplies an element by: 0 if its draw is below `p`.
template <class T>
EF_INLINE T dropout_factor(int bits, float p, T scale) {
  // With a constant p, this bound folds, and no element's bits need converting.
  const int whole = static_cast<int>(p * kDraws);
  const int bound = whole + (static_cast<float>(whole) < p * kDraws ? 1 : 0);
#ifdef __CUDA_ARCH__
  return bits < bound ? T(0) : scale;
#else
  // A comparison would become a branch, and no processor can predict this one.
  return static_cast<T>(static_cast<int>(static_cast<U32>(bound - 1 - bits) >> 31)) * scale;
#endif
}

}  // namespace edgefuse::math

#endif
