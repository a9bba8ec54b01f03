// What fit() asks of a data set's labels.

#include <algorithm>
#include <utility>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/train/epochs/epochs.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/scoring/labels.h>

namespace edgefuse {
namespace {

void check_several_classes(const Dataset& data) {
  std::vector<int64_t> labels = data.labels().to_vector<int64_t>();
  std::erase_if(labels, [](int64_t label) { return label < 0; });
  if (labels.empty() || std::ranges::count(labels, labels.front()) < std::ssize(labels)) return;
  const auto only = static_cast<size_t>(labels.front());
  fail(
      "cannot train on {}: it has only one class, {}, so any model would score 100%. If a value "
      "that was read as no label is a class, give --unlabelled none",
      data.name,
      detail::in_quotes(only < data.class_names.size() ? data.class_names[only]
                                                       : std::to_string(only)));
}

}  // namespace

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
  if (data.task == Task::Classification) check_several_classes(data);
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
