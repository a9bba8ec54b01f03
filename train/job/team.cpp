#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/train/job/team.h>

namespace edgefuse::detail {

Team::Share Team::share_of(int64_t rows) const {
  const int64_t begin = ceil_div(rank() * rows, size()),
                end = ceil_div((rank() + 1) * rows, size());
  return begin < end ? Share{begin, end} : Share{0, 1, false};
}

Shape Team::most_of(int64_t rows) const {
  return size() > 1 ? Shape{ceil_div(rows, size()), rows} : Shape{rows};
}

Tensor Team::all_reduce(const Tensor& values) const {
  const Tensor own = values.to(Device::cpu());
  return size() > 1 ? job_->sum(own) : own;
}

bool Team::any(bool holds) const {
  return size() > 1 ? all_reduce(full({1}, holds ? 1 : 0)).item() > 0 : holds;
}

void Team::check_alike(const std::string& text, const std::string& what) const {
  const double own = checksum(text);
  if (size() > 1 && any(all_reduce(tensor<double>({own})).item() != own * size()))
    fail("the processes of this job differ in {}", what);
}

void Team::broadcast(const std::vector<NamedTensor>& tensors) const {
  if (size() == 1) return;
  const NoGrad no_grad;
  for (const auto& [name, tensor] : tensors) {
    const Tensor own =
        rank() == 0 ? tensor.to(DType::Float64) : zeros(tensor.shape(), {DType::Float64});
    tensor.assign(all_reduce(own).to(tensor.device()));
  }
}

}  // namespace edgefuse::detail
