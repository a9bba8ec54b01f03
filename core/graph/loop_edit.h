#pragma once

#include <cstdint>
#include <string_view>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// A way to derive a graph that drops its self loops, adds one for each node at the end, or both.
/// A predictor knows these by their keys, and applies them in memory of its own.
struct LoopEdit {
  const char* key;
  bool drops = false;
  bool adds = false;
  /// Whether the derived values name, for each edge, the one that it stands for, or kNewEdge. An
  /// added loop stands for the last of its node that was dropped.
  bool gives_origins = false;
};

inline constexpr int32_t kNewEdge = -1;

inline constexpr LoopEdit kWithLoops{"with self loops", false, true};
inline constexpr LoopEdit kWithoutLoops{"without self loops", true, false};
inline constexpr LoopEdit kOriginsWithLoops{"origins with self loops", false, true, true};
inline constexpr LoopEdit kOriginsWithoutLoops{"origins without self loops", true, false, true};
inline constexpr LoopEdit kOriginsWithOneLoopEach{"origins with one loop each", true, true, true};

/// The rows of `values` that `origins` name, and any row for kNewEdge. Unlike rows(), it holds for
/// a compiled function's values when it turns out that there are none.
Tensor rows_at_origins(const Tensor& values, const Tensor& origins);

/// Null for any other key.
const LoopEdit* loop_edit_of(std::string_view key);

/// Edges on the host, with room for `count` and one more for each node if an edit is to fill them.
struct EdgeArrays {
  int32_t* sources = nullptr;
  int32_t* targets = nullptr;
  int32_t* origins = nullptr;
  int64_t count = 0;
};

/// Fills `to`, and sets its count.
void edit_loops(const LoopEdit& edit, const EdgeArrays& from, int64_t nodes, EdgeArrays& to);

}  // namespace edgefuse::detail
