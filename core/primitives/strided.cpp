// Launches pointwise kernels on tensors of any strides.

#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

// One loop of the kernel, and how far each tensor moves in a step of it. The result comes first.
struct Loop {
  int64_t size = 1;
  int64_t strides[4] = {};
};

// Outermost first, with neighbours merged where every tensor runs straight through both.
std::vector<Loop> loops_over(const Inputs& tensors) {
  const Shape& shape = tensors.front().shape();
  std::vector<Shape> strides;
  strides.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    if (!tensor.impl().literal) address(tensor);  // Rejects a tensor that escaped from a trace.
    strides.push_back(broadcast_strides(tensor.shape(), tensor.impl().strides, shape));
  }
  std::vector<Loop> loops;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] == 1) continue;
    Loop loop{.size = shape[dim]};
    bool merges = !loops.empty();
    for (size_t i = 0; i < tensors.size(); ++i) {
      loop.strides[i] = strides[i][dim];
      merges = merges && loops.back().strides[i] == loop.strides[i] * loop.size;
    }
    if (merges) {
      loop.size *= loops.back().size;
      loops.pop_back();
    }
    loops.push_back(loop);
  }
  return loops;
}

// The kernel takes the innermost loops. Any others, which are rare, run here.
void launch(ScalarFn function, const Inputs& tensors, const std::vector<Loop>& loops, size_t depth,
            const Loop& offsets) {
  if (loops.size() - depth > kPointwiseRank) {
    Loop moved = offsets;
    for (int64_t step = 0; step < loops[depth].size; ++step) {
      launch(function, tensors, loops, depth + 1, moved);
      for (size_t i = 0; i < tensors.size(); ++i) moved.strides[i] += loops[depth].strides[i];
    }
    return;
  }
  PointwiseArgs args{
      .function = function, .dtype = tensors.back().dtype(), .out_dtype = tensors.front().dtype()};
  for (size_t i = 0; i < tensors.size(); ++i) {
    StridedOperand& operand = i == 0 ? args.out : args.in[i - 1];
    if (const auto number = tensors[i].impl().literal) {
      operand.number = *number;
    } else {
      operand.data = address(tensors[i]) + offsets.strides[i] * size_of(tensors[i].dtype());
    }
    for (size_t loop = depth; loop < loops.size(); ++loop) {
      const size_t dim = kPointwiseRank + loop - loops.size();
      args.sizes[dim] = loops[loop].size;
      operand.strides[dim] = loops[loop].strides[i];
    }
  }
  backend(tensors.front().device()).pointwise(args);
}

}  // namespace

void run_pointwise(ScalarFn function, const Inputs& operands, const Tensor& out) {
  if (out.numel() == 0) return;
  const DType from = operands.back().dtype(), to = out.dtype();
  if ((is_half(from) || is_half(to)) && from != to && from != DType::Float32 &&
      to != DType::Float32) {
    const Tensor between = allocate({dims_of(operands[0]), DType::Float32, out.device()});
    copy_into(between, operands[0]);
    return copy_into(out, between);
  }
  Inputs tensors{out};
  tensors.insert(tensors.end(), operands.begin(), operands.end());
  launch(function, tensors, loops_over(tensors), 0, {});
}

void copy_into(const Tensor& out, const Tensor& value) {
  run_pointwise(ScalarFn::Cast, {value}, out);
}

Tensor packed(const Tensor& tensor) {
  if (is_contiguous(tensor)) return tensor;
  Tensor copy = allocate(type_of(tensor));
  copy_into(copy, tensor);
  return copy;
}

}  // namespace edgefuse::detail
