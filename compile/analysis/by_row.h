#pragma once

#include <functional>

#include <edgefuse/compile/ir/builder.h>

// How an op's rows depend on its inputs', for the passes that compute only some rows.
namespace edgefuse::detail {

/// A gather, or a reduction or softmax over segments. Its second input is the relation's index.
bool follows_a_relation(const Node& node);

/// Whether each row of the result comes from the same row of the inputs that have as many.
bool works_by_row(const Dataflow& flow, const Node& node);

/// For an op that works by row: whether this input is neither broadcast along rows nor a weight.
bool shares_rows(const Dataflow& flow, const Node& node, size_t input);

/// Adds such an op, or a formula, with only so many rows. `input` gives each input anew.
Tensor with_fewer_rows(Node node, const Size& rows, const std::function<Tensor(size_t)>& input,
                       Builder& builder);

}  // namespace edgefuse::detail
