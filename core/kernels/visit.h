#pragma once

#include <type_traits>

#include <edgefuse/core/dtype.h>
#include <edgefuse/core/error.h>
#include <edgefuse/core/primitives/scalar_functions.h>

namespace edgefuse::detail {

/// Calls `action` with a value of the C++ type of `dtype`, which must be of the family.
template <TypeFamily kFamily, class Action>
void visit(DType dtype, const Action& action) {
  using enum TypeFamily;
  if (is_half(dtype)) throw Error("internal error: a kernel was given a 16-bit type");
  if constexpr (kFamily == Bools || kFamily == Any) {
    if (dtype == DType::Bool) action(bool{});
  }
  if constexpr (kFamily == Numbers || kFamily == Any) {
    if (dtype == DType::Int32) action(int32_t{});
    if (dtype == DType::Int64) action(int64_t{});
  }
  if constexpr (kFamily != Bools) {
    if (dtype == DType::Float32) action(float{});
    if (dtype == DType::Float64) action(double{});
  }
}

/// Calls `action` with `reducer` as a std::integral_constant.
template <class Action>
void visit(Reducer reducer, const Action& action) {
  using enum Reducer;
  if (reducer == Sum) action(std::integral_constant<Reducer, Sum>{});
  if (reducer == Max) action(std::integral_constant<Reducer, Max>{});
  if (reducer == Min) action(std::integral_constant<Reducer, Min>{});
  if (reducer == ArgMax) action(std::integral_constant<Reducer, ArgMax>{});
  if (reducer == ArgMin) action(std::integral_constant<Reducer, ArgMin>{});
}

}  // namespace edgefuse::detail
