#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace edgefuse {

/// Element types, in promotion order: an op on two of them computes in the later one.
enum class DType : uint8_t { Bool, Int32, Int64, Float32, Float64 };

// Bool is neither.
constexpr bool is_floating(DType dtype) { return dtype >= DType::Float32; }
constexpr bool is_integer(DType dtype) { return dtype == DType::Int32 || dtype == DType::Int64; }

/// Bytes an element.
constexpr int64_t size_of(DType dtype) {
  if (dtype == DType::Bool) return 1;
  return dtype == DType::Int32 || dtype == DType::Float32 ? 4 : 8;
}

constexpr std::string_view to_string(DType dtype) {
  constexpr std::string_view kNames[] = {"bool", "int32", "int64", "float32", "float64"};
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
