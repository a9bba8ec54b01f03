#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// A tensor with its rows first, and the shape that it stands for.
struct Stored {
  Tensor data;
  Dims shape;
};

/// The stored result of a matmul, or of a batch of them, of the shape `result`. It is undefined
/// where both the batch and its matrices vary, or where the batch is too large to spell out.
Tensor stored_matmul(const Node& matmul, const Stored& a, const Stored& b);

}  // namespace edgefuse::detail
