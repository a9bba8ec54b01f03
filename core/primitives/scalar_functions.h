#pragma once

#include <cstdint>

// The pointwise functions of scalar_math.h, as X(enumerator, name, arity, the types it takes).
#define EDGEFUSE_SCALAR_FUNCTIONS(X)   \
  X(Neg, neg, 1, Numbers)              \
  X(Abs, abs, 1, Numbers)              \
  X(Add, add, 2, Numbers)              \
  X(Sub, sub, 2, Numbers)              \
  X(Mul, mul, 2, Numbers)              \
  X(Div, div, 2, Floats)               \
  X(Pow, pow, 2, Floats)               \
  X(Maximum, maximum, 2, Numbers)      \
  X(Minimum, minimum, 2, Numbers)      \
  X(Less, less, 2, Numbers)            \
  X(LessEqual, less_equal, 2, Numbers) \
  X(Equal, equal, 2, Numbers)          \
  X(Not, logical_not, 1, Bools)        \
  X(And, logical_and, 2, Bools)        \
  X(Or, logical_or, 2, Bools)          \
  X(BitAnd, bit_and, 2, Numbers)       \
  X(Where, where, 3, Any)              \
  X(Exp, exp, 1, Floats)               \
  X(Expm1, expm1, 1, Floats)           \
  X(Floor, floor, 1, Floats)           \
  X(Round, round, 1, Floats)           \
  X(Remainder, remainder, 2, Numbers)  \
  X(Acos, acos, 1, Floats)             \
  X(Atan2, atan2, 2, Floats)           \
  X(Log, log, 1, Floats)               \
  X(Log1p, log1p, 1, Floats)           \
  X(Erf, erf, 1, Floats)               \
  X(Sqrt, sqrt, 1, Floats)             \
  X(Sin, sin, 1, Floats)               \
  X(Cos, cos, 1, Floats)               \
  X(Tanh, tanh, 1, Floats)             \
  X(Sigmoid, sigmoid, 1, Floats)       \
  X(LeakyRelu, leaky_relu, 2, Floats)  \
  X(Elu, elu, 2, Floats)

namespace edgefuse::detail {

enum class TypeFamily : uint8_t { Floats, Numbers, Bools, Any };

#define EDGEFUSE_ENUMERATOR(Id, name, arity, family) Id,
/// Cast converts, or copies when both types are the same. Custom is a user's, and is only compiled.
enum class ScalarFn : uint8_t { EDGEFUSE_SCALAR_FUNCTIONS(EDGEFUSE_ENUMERATOR) Cast, Custom };
#undef EDGEFUSE_ENUMERATOR

/// The Arg reducers give the position of the first extreme, or -1 if there are no terms.
enum class Reducer : uint8_t { Sum, Max, Min, ArgMax, ArgMin };

constexpr bool gives_position(Reducer reducer) { return reducer >= Reducer::ArgMax; }

/// Long sums are taken in chunks of this many terms. In float32, 100,000 terms err by 1e-3 in
/// sequence and by 3e-6 in chunks.
inline constexpr int kSumChunk = 256;

}  // namespace edgefuse::detail
