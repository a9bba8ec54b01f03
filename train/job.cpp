#include <algorithm>
#include <cstdlib>
#include <thread>

#include <edgefuse/compile/custom_ops.h>
#include <edgefuse/core/autograd.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/train/job.h>
#include <edgefuse/train/job/transport.h>

namespace edgefuse {
namespace {

// Open MPI's own variables, which are there before it starts.
int from_mpirun(const char* name) {
  return static_cast<int>(
      std::strtol(detail::environment(name).value_or("0").c_str(), nullptr, 10));
}

void take_a_share_of_the_machine() {
  const int neighbours = from_mpirun("OMPI_COMM_WORLD_LOCAL_SIZE");
  if (neighbours < 2) return;
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  set_num_threads(std::clamp(cores / neighbours, 1, num_threads()));

  constexpr const char* kVisible = "CUDA_VISIBLE_DEVICES";
  const size_t place = from_mpirun("OMPI_COMM_WORLD_LOCAL_RANK");
  std::string gpu = std::to_string(place);
  if (const char* listed = std::getenv(kVisible)) {
    const auto gpus = detail::split(listed, ",");
    if (gpus.size() < 2) return;  // The user has chosen.
    gpu = place < gpus.size() ? gpus[place] : "";
  }
  setenv(kVisible, gpu.c_str(), /*replace=*/1);
}

}  // namespace

struct Job::State {
  void sum(const Tensor& values, const Tensor& total) {
    if (!total.device().is_cuda()) {
      processes->sum(values, total);
      return;
    }
    if (!gpus) gpus = detail::join_gpus(*processes);
    gpus->sum(values, total);
  }

  std::unique_ptr<detail::Processes> processes = detail::join_processes();
  std::unique_ptr<detail::Transport> gpus;
  OpaqueOp sum_op{
      "sum_over_processes",
      [](const std::vector<Tensor>& in) { return OpaqueOp::Result{in[0].shape(), in[0].dtype()}; },
      [this](const std::vector<Tensor>& in, const Tensor& out) { sum(in[0], out); }};
};

Job::Job() {
  if (from_mpirun("OMPI_COMM_WORLD_SIZE") == 0) return;
  take_a_share_of_the_machine();
  state_ = std::make_unique<State>();
}

Job::~Job() = default;

int Job::rank() const { return state_ ? state_->processes->rank : 0; }
int Job::size() const { return state_ ? state_->processes->size : 1; }

Tensor Job::sum(const Tensor& values) const {
  if (!is_floating(values.dtype()))
    fail("Job::sum: needs floating-point values, not {}", to_string(values.dtype()));
  return state_ ? state_->sum_op({values}) : values;
}

void Job::sum_gradients(const std::vector<Tensor>& parameters) const {
  const NoGrad no_grad;
  std::vector<Tensor> gradients, flat;
  for (const Tensor& parameter : parameters) {
    if (state_ && parameter.grad().defined())
      flat.push_back(gradients.emplace_back(parameter.grad()).flatten());
  }
  if (flat.empty()) return;
  const Tensor total = sum(cat(flat));
  int64_t end = 0;
  for (const Tensor& gradient : gradients) {
    end += gradient.numel();
    gradient.assign(total.slice(0, end - gradient.numel(), end).reshape(gradient.shape()));
  }
}

}  // namespace edgefuse
