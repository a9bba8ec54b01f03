#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace edgefuse {

/// Element types, in promotion order. An op on the two 16-bit types computes in float32, and rounds
/// its result.
enum class DType : uint8_t { Bool, Int32, Int64, Float16, BFloat16, Float32, Float64 };

// Bool is neither.
constexpr bool is_floating(DType dtype) { return dtype >= DType::Float16; }
constexpr bool is_integer(DType dtype) { return dtype == DType::Int32 || dtype == DType::Int64; }
constexpr bool is_half(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }

/// The type of an op's result on these two: the later one. Neither 16-bit type holds the other, so
/// together they give float32.
constexpr DType promote_types(DType a, DType b) {
  if (a != b && is_half(a) && is_half(b)) return DType::Float32;
  return a < b ? b : a;
}

/// What arithmetic on it is done in.
constexpr DType compute_type(DType dtype) { return is_half(dtype) ? DType::Float32 : dtype; }

/// Bytes an element.
constexpr int64_t size_of(DType dtype) {
  constexpr int64_t kSizes[] = {1, 4, 8, 2, 2, 4, 8};
  return kSizes[static_cast<int>(dtype)];
}

constexpr std::string_view to_string(DType dtype) {
  constexpr std::string_view kNames[] = {"bool",     "int32",   "int64",  "float16",
                                         "bfloat16", "float32", "float64"};
  return kNames[static_cast<int>(dtype)];
}

/// The DType that stores a C++ type.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>)
    return DType::Bool;
  else if constexpr (std::is_same_v<T, int32_t>)
    return DType::Int32;
  else if constexpr (std::is_same_v<T, int64_t>)
    return DType::Int64;
  else if constexpr (std::is_same_v<T, float>)
    return DType::Float32;
  else {
    static_assert(std::is_same_v<T, double>,
                  "tensors hold bool, int32_t, int64_t, float or double");
    return DType::Float64;
  }
}

}  // namespace edgefuse
