#pragma once

#include <optional>

namespace edgefuse::cli {

/// Replaces a setting by its flag, if that was given.
template <class T>
void override_with(T& usual, const std::optional<T>& given) {
  if (given) usual = *given;
}

// An empty list or text, or an unset value, was not given.
template <class T>
void override_with(T& usual, const T& given) {
  if (given != T()) usual = given;
}

}  // namespace edgefuse::cli
