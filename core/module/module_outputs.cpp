#include <utility>

#include <edgefuse/core/module/module_outputs.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse::detail {
namespace {

thread_local ModuleOutputs* latest = nullptr;

}  // namespace

ModuleOutputs::ModuleOutputs() : previous_(std::exchange(latest, this)) {}

ModuleOutputs::~ModuleOutputs() { latest = previous_; }

ModuleOutputs* ModuleOutputs::active() { return latest; }

void ModuleOutputs::add(const std::string& module, const Tensor& output) {
  // A layer with call operators of its own reports again when it is called through Module's.
  const bool repeats = !outputs_.empty() && outputs_.back().name == module &&
                       same_handle(outputs_.back().tensor, output);
  if (output.defined() && !repeats) outputs_.push_back({module, output});
}

}  // namespace edgefuse::detail
