// What fit() asks of a data set's labels.

#include <utility>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/train/epochs.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/labels.h>

namespace edgefuse {

std::vector<double> balanced_class_weights(const Dataset& data) {
  detail::check_trainable(data);
  if (data.task == Task::Regression) fail("regression has no classes to weigh");
  const Tensor y = data.labels().rows(data.train);
  const auto count = [](const Tensor& flags) { return flags.to(DType::Float64).sum(0); };
  if (data.task != Task::Classification)
    return (maximum(count(eq(y, 0)), 1) / maximum(count(eq(y, 1)), 1)).to_vector<double>();
  const Tensor sizes = scatter(full_like(y, 1), y, data.num_classes()).to(DType::Float64);
  return where(sizes > 0, y.size(0) / (count(sizes > 0) * sizes), 1).to_vector<double>();
}

void detail::check_trainable(const Dataset& data) {
  const Tensor& labels = data.labels();
  if (!labels.defined()) {
    fail(
        "cannot train on {}: it has no labels. Name a table's column with --label; in arrays they "
        "are y. --task link needs none",
        data.name);
  }
  const auto [subject, rows] = detail::labelled_rows(data);
  if (labels.dim() != (data.task == Task::Classification ? 1 : 2) || labels.size(0) != rows) {
    fail("cannot train on {}: labels of shape {} do not suit {} on {} {}s", data.name,
         to_string(labels.shape()), to_string(data.task), rows, subject);
  }
  if (!detail::has_nodes(data.train))
    fail("cannot train on {}: it has no training {}s with a label", data.name, subject);
  const auto labelled = detail::is_labelled(labels).to_vector<bool>();
  for (const auto& [split, members] :
       {std::pair{"training", data.train}, {"validation", data.val}, {"test", data.test}}) {
    if (!detail::has_nodes(members)) continue;
    for (const int64_t row : members.to_vector<int64_t>()) {
      if (row >= 0 && row < std::ssize(labelled) && labelled[row]) continue;
      fail("cannot train on {}: {} {} {} has no label", data.name, split, subject, row);
    }
  }
}

}  // namespace edgefuse
