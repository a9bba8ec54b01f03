#include <algorithm>
#include <cmath>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/layers/weights/tensor_names.h>
#include <edgefuse/train/epochs/device_history.h>

namespace edgefuse::detail {

DeviceHistory::DeviceHistory(const Module& model, Select select, Device device)
    : select_(select),
      best_weights_({state_of(model)}),
      figures_(zeros({kEpochs, 3}, {DType::Float64, device})),
      next_row_(zeros({}, like(figures_))),
      least_costs_(zeros({2}, like(figures_))) {}

void DeviceHistory::clear() {
  next_row_.assign(zeros({}, like(figures_)));
  least_costs_.assign(full({2}, INFINITY, like(figures_)));
  taken_ = 0;
}

void DeviceHistory::record(const Tensor& figures) const {
  const NoGrad no_grad;
  const Tensor is_its_row = eq(arange(kEpochs, figures.device()), next_row_).unsqueeze(1);
  figures_.assign(where(is_its_row, figures, figures_));
  next_row_.assign(remainder(next_row_ + 1, kEpochs));

  const Tensor loss = figures.slice(0, 1, 2), figure = figures.slice(0, 2, 3);
  const Tensor cost = select_ == Select::Loss ? loss : select_ == Select::Mae ? figure : -figure;
  const Tensor costs = cat({select_ == Select::LossAndAccuracy ? loss : cost, cost});
  best_weights_.save_if(all(costs <= least_costs_));
  least_costs_.assign(minimum(costs, least_costs_));
}

std::vector<std::array<double, 3>> DeviceHistory::take(int64_t epochs) {
  const std::vector<double> ring = figures_.to_vector<double>();
  std::vector<std::array<double, 3>> rows(epochs);
  for (auto& row : rows) std::copy_n(&ring[3 * (taken_++ % kEpochs)], 3, row.begin());
  return rows;
}

}  // namespace edgefuse::detail
