#pragma once

#include <functional>
#include <vector>

#include <edgefuse/core/tensor.h>

namespace edgefuse {

/// Whether this thread's ops record what backward() needs.
bool grad_enabled();

/// Switches recording on or off for a scope.
class GradMode {
 public:
  explicit GradMode(bool enabled);
  ~GradMode();
  GradMode(const GradMode&) = delete;
  GradMode& operator=(const GradMode&) = delete;

 private:
  bool previous_;
};

/// A scope whose results have no history.
struct NoGrad : GradMode {
  NoGrad() : GradMode(false) {}
};

struct GradOptions {
  /// Keeps the history, and gives the gradients one, so that they can be differentiated.
  bool create_graph = false;
};

/// The gradient of the scalar `output` by each of `inputs`: zeros where it has no effect.
/// Leaves grad() of every tensor as it is.
std::vector<Tensor> grad(const Tensor& output, const std::vector<Tensor>& inputs,
                         GradOptions options = {});

/// function(inputs), keeping only the inputs for the backward pass, which computes the rest again,
/// with the same random draws. The function may call layers, and their buffers are updated once.
/// In eager mode it is kept for backward(), and so must be all that it captures by reference.
Tensor recompute(const std::function<Tensor(const std::vector<Tensor>&)>& function,
                 const std::vector<Tensor>& inputs);

}  // namespace edgefuse
