#include <edgefuse/compile/inspect/explain.h>
#include <edgefuse/compile/jit/shipped_kernels.h>
#include <edgefuse/compile/predictor.h>
#include <edgefuse/compile/program/capacities.h>
#include <edgefuse/compile/program/plan_memory.h>
#include <edgefuse/compile/program/program.h>
#include <edgefuse/compile/serve/request_runner.h>
#include <edgefuse/core/fail.h>

namespace edgefuse {

Predictor::Predictor(Module& model, int64_t features, const PredictorOptions& options)
    : served_(std::make_shared<detail::ServedModel>(detail::Interface(model, features, options),
                                                    options.kernels)) {}

Predictor::Predictor(ExportedModel& model, const PredictorOptions& options)
    : served_(std::make_shared<detail::ServedModel>(detail::Interface(model), options.kernels)) {}

int64_t Predictor::outputs() const {
  return served_->slots[served_->first_result].type.shape.width();
}

std::string Predictor::explain() const {
  const detail::Program& program = served_->program;
  return detail::explain(program, detail::plan_memory(program, detail::expected_counts(program)));
}

void Predictor::save_kernels(const std::filesystem::path& folder) const {
  if (served_->program.target.gpu) {
    fail(
        "save_kernels: this predictor is on the GPU, whose kernels NVRTC compiles with no C++ "
        "compiler");
  }
  detail::ship_kernels(served_->kernel_sources, folder);
}

Predictor::Context::Context(const Predictor& predictor, const ContextOptions& options)
    : runner_(std::make_unique<detail::RequestRunner>(predictor.served_, options)) {}

Predictor::Context::Context(Context&&) noexcept = default;
Predictor::Context& Predictor::Context::operator=(Context&&) noexcept = default;
Predictor::Context::~Context() = default;

void Predictor::Context::run(const Request& request, const ArrayView& out) {
  runner_->run(request, out);
}

void Predictor::Context::run(std::span<const NamedArray> inputs,
                             std::span<const NamedArray> results) {
  runner_->run(inputs, results);
}

ArrayView Predictor::Context::result(std::string_view name) const { return runner_->result(name); }

}  // namespace edgefuse
