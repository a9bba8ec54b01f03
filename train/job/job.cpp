#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <future>

#include <sched.h>

#include <edgefuse/compile/custom_ops.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/sparse_grad.h>
#include <edgefuse/core/cpu/cores.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/train/job/job.h>
#include <edgefuse/train/job/transport.h>

namespace edgefuse {
namespace {

// Launchers set their variables before MPI starts.
int from_launcher(const char* name) {
  return static_cast<int>(
      std::strtol(detail::environment(name).value_or("0").c_str(), nullptr, 10));
}

int processes_on_this_machine() { return std::max(1, from_launcher("OMPI_COMM_WORLD_LOCAL_SIZE")); }

void refuse_several(const char* launcher, const char* count) {
  if (from_launcher(count) < 2) return;
  fail(
      "{} started {} processes, and each would train alone and write the same files. To train "
      "them together, start them with Open MPI's mpirun. For separate runs, each with its own "
      "--out, put `env -u {}` before the program",
      launcher, from_launcher(count), count);
}

// The kernel cuts a mask down to what the container or the Slurm allocation allows.
int cores_if_unbound() {
  return std::async(std::launch::async,
                    [] {
                      cpu_set_t all;
                      std::memset(&all, 0xff, sizeof all);
                      sched_setaffinity(0, sizeof all, &all);
                      return detail::cores_in_affinity_mask();
                    })
      .get();
}

// 0 if Open MPI's mpirun did not start this process.
int processes_of_mpirun() {
  if (const int processes = from_launcher("OMPI_COMM_WORLD_SIZE")) return processes;
  // The shell of `srun --pty` is one process, however many tasks it reserved.
  if (detail::environment("SLURM_PTY_PORT") && from_launcher("SLURM_PROCID") == 0 &&
      from_launcher("PMI_RANK") == 0)
    return 0;
  // Not SLURM_NTASKS, which the one process of a batch script also sees.
  refuse_several("srun", "SLURM_STEP_NUM_TASKS");
  refuse_several("an mpiexec that is not Open MPI's", "PMI_SIZE");
  return 0;
}

void take_a_share_of_the_machine() {
  const int neighbours = processes_on_this_machine();
  if (neighbours < 2) return;
  set_num_threads(std::clamp(cores_if_unbound() / neighbours, 1, num_threads()));

  constexpr const char* kVisible = "CUDA_VISIBLE_DEVICES";
  const size_t place = from_launcher("OMPI_COMM_WORLD_LOCAL_RANK");
  std::string gpu = std::to_string(place);
  if (const char* listed = std::getenv(kVisible)) {
    const auto gpus = detail::split(listed, ",");
    if (gpus.size() < 2) return;  // The user has chosen.
    gpu = place < gpus.size() ? gpus[place] : "";
  }
  setenv(kVisible, gpu.c_str(), /*replace=*/1);
}

void warn_of_binding() {
  const int own = detail::cores_in_affinity_mask(), all = cores_if_unbound();
  const bool has_its_share = own > 1 && own >= all / processes_on_this_machine();
  if (own >= all || has_its_share) return;
  detail::warn(
      fmt::format("each process is bound to {} of this machine's {} cores: "
                  "`mpirun --bind-to none` frees them",
                  own, all));
}

// The processes read different rows, so the whole table travels. The sum is sparse again, so that
// the update is the one that a single process would make.
void sum_sparse_gradient(const Job& job, const Tensor& table) {
  const Tensor uses =
      detail::to_dense({detail::sparse_grad(table).rows,
                        full_like(detail::sparse_grad(table).rows, 1).to(table.dtype())},
                       table);
  const Tensor total = job.sum(cat({table.grad().flatten(), uses}));
  const Tensor rows = detail::marked_rows(total.slice(0, table.numel(), total.numel()) > 0);
  detail::set_sparse_grad(
      table, {rows, total.slice(0, 0, table.numel()).reshape(table.shape()).rows(rows)});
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
  const int started = processes_of_mpirun();
  if (started == 0) return;
  take_a_share_of_the_machine();
  state_ = std::make_unique<State>();
  if (size() != started) {
    fail(
        "mpirun started {} processes, but this one could join only {}: it was built with another "
        "MPI. Build it with this mpirun's Open MPI",
        started, size());
  }
  if (rank() == 0) warn_of_binding();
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
    if (!state_ || !detail::has_grad(parameter)) continue;
    if (detail::sparse_grad(parameter).rows.defined()) {
      sum_sparse_gradient(*this, parameter);
    } else {
      flat.push_back(gradients.emplace_back(parameter.grad()).flatten());
    }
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
