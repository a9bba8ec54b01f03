#include <algorithm>
#include <utility>

#include <edgefuse/core/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives.h>
#include <edgefuse/core/tape.h>
#include <edgefuse/core/tracer.h>

namespace edgefuse {
namespace {

using Tensors = std::vector<Tensor>;
using Function = std::function<Tensor(const Tensors&)>;

/// Turns the generator back for a scope.
class Redraw {
 public:
  explicit Redraw(uint64_t counter) : now_(std::exchange(detail::random_counter(), counter)) {}
  Redraw(const Redraw&) = delete;
  Redraw& operator=(const Redraw&) = delete;
  ~Redraw() { detail::random_counter() = now_; }

 private:
  uint64_t now_;
};

Tensors gradients_of(const Function& function, Tensors inputs, const Tensor& seed) {
  const bool keeps_history = grad_enabled();
  const GradMode recording(true);
  // Copies, so that the sweep stops at them.
  for (Tensor& input : inputs) {
    if (input.requires_grad())
      input = keeps_history ? input.clone() : input.detach().set_requires_grad();
  }
  return detail::tape_gradients((function(inputs) * seed).sum(), inputs, keeps_history);
}

}  // namespace

Tensor recompute(const Function& function, const Tensors& inputs) {
  if (auto* tracer = detail::active_tracer())
    return tracer->recomputed([&] { return function(inputs); });
  const uint64_t counter = detail::random_counter();
  Tensors detached;
  detached.reserve(inputs.size());
  for (const Tensor& input : inputs) detached.push_back(input.detach());
  Tensor result = function(detached);
  if (!grad_enabled()) return result;
  if (result.requires_grad())
    fail("recompute: the function closes over a tensor that needs a gradient: make that an input");
  if (!is_floating(result.dtype()) || std::ranges::none_of(inputs, &Tensor::requires_grad))
    return result;
  result = detail::alias(result);
  const auto node = detail::record_node("recompute", inputs, {result});
  node->watch(inputs);
  node->backward = [=](const auto& /*self*/, const Tensors& grads, const auto& /*needed*/) {
    const Redraw as_then(counter);
    return gradients_of(function, inputs, grads[0]);
  };
  return result;
}

}  // namespace edgefuse
