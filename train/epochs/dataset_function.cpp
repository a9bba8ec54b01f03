#include <edgefuse/train/epochs/dataset_function.h>

namespace edgefuse::detail {
namespace {

std::vector<Argument> arguments_of(const Dataset& data) {
  return {data.x,           data.graph,     data.y,
          data.train,       data.val,       data.test,
          data.edge_weight, data.edge_attr, to_argument(data.batch),
          data.graph_y};
}

Dataset as_passed(const Dataset& data, const std::vector<Argument>& passed) {
  const auto tensor = [&](size_t i) { return std::get<Tensor>(passed[i]); };
  return {data.name,
          tensor(0),
          std::get<Graph>(passed[1]),
          tensor(2),
          tensor(3),
          tensor(4),
          tensor(5),
          data.task,
          tensor(6),
          tensor(7),
          membership_from(passed[8]),
          tensor(9),
          data.pairs};
}

}  // namespace

DatasetFunction::DatasetFunction(const Dataset& data,
                                 const std::function<Tensor(const Dataset&)>& function,
                                 const CompileOptions& options)
    : DatasetFunction(
          data, [function](const Dataset& seen) { return std::vector{function(seen)}; }, options) {}

DatasetFunction::DatasetFunction(const Dataset& data,
                                 const std::function<std::vector<Tensor>(const Dataset&)>& function,
                                 const CompileOptions& options)
    : dispatcher_(options) {
  if (options.dynamic == Dynamic::On) arguments_ = arguments_of(data);
  body_ = [&data, function](const std::vector<Argument>& passed) {
    return function(passed.empty() ? data : as_passed(data, passed));
  };
}

Body BatchFunction::body_for(const Dataset& batch) const {
  return [this, &batch](const std::vector<Argument>& passed) {
    return std::vector{function_(as_passed(batch, passed))};
  };
}

Tensor BatchFunction::operator()(const Dataset& batch) {
  return dispatcher_.call(body_for(batch), arguments_of(batch)).front();
}

void BatchFunction::prepare(const Dataset& batch) {
  dispatcher_.prepare(body_for(batch), arguments_of(batch));
}

}  // namespace edgefuse::detail
