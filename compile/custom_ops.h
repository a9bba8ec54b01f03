#pragma once

#include <functional>
#include <string>
#include <vector>

#include <edgefuse/core/creation.h>

// Ops of your own. Each stays registered until the process ends, so make it once.

namespace edgefuse {

namespace detail {
struct Primitive;
}

/// The gradient by the input numbered `which`, given `grad`, the gradient by `output`. Written in
/// public ops, it is fused like the rest, and can be differentiated again. To be compiled, it must
/// close over no tensor and draw no random numbers.
using CustomGradient = std::function<Tensor(const std::vector<Tensor>& inputs, const Tensor& output,
                                            const Tensor& grad, size_t which)>;

/// A pointwise op, which fuses with its neighbours. In eager mode too it runs as a generated
/// kernel.
class PointwiseOp {
 public:
  /// `expression` is C++ in the named operands, which have the type T, float or double: for example
  /// "x * tanh(log(T(1) + exp(x)))". It is compiled as code, so it must come from a source that you
  /// trust. It may call exp, expm1, log, sqrt, pow, sin, cos, tanh, sigmoid, abs, maximum and
  /// minimum. Without a gradient, the op's result has no history.
  PointwiseOp(const std::string& name, const std::vector<std::string>& operands,
              const std::string& expression, CustomGradient gradient = {});

  /// The operands are of one floating-point type, and broadcast.
  Tensor operator()(const std::vector<Tensor>& operands) const;

 private:
  const detail::Primitive* record_;
};

/// An op with a kernel of your own. A compiled function calls it between fused kernels, and
/// captures it with them.
class OpaqueOp {
 public:
  /// The output is on the device of the first input.
  struct Result {
    Shape shape;
    DType dtype = DType::Float32;
  };
  /// Gives the result's type, or throws. The inputs may have no data.
  using ShapeRule = std::function<Result(const std::vector<Tensor>& inputs)>;
  /// Fills `output`. All tensors are contiguous, and valid during the call only. On the GPU it must
  /// only queue work, on output.device().stream(): a replay repeats that work, and not the call.
  using Kernel = std::function<void(const std::vector<Tensor>& inputs, const Tensor& output)>;

  /// `name` must be a C++ identifier. Without a gradient, the op's result has no history.
  OpaqueOp(const std::string& name, ShapeRule shape_rule, Kernel kernel,
           CustomGradient gradient = {});

  /// Takes one input or more.
  Tensor operator()(const std::vector<Tensor>& inputs) const;

 private:
  const detail::Primitive* record_;
};

}  // namespace edgefuse
