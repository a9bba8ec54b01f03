#include <edgefuse/train/dataset_function.h>

namespace edgefuse::detail {

DatasetFunction::DatasetFunction(const Dataset& data,
                                 const std::function<Tensor(const Dataset&)>& function,
                                 const CompileOptions& options)
    : DatasetFunction(
          data, [function](const Dataset& seen) { return std::vector{function(seen)}; }, options) {}

DatasetFunction::DatasetFunction(const Dataset& data,
                                 const std::function<std::vector<Tensor>(const Dataset&)>& function,
                                 const CompileOptions& options)
    : dispatcher_(options) {
  if (options.dynamic == Dynamic::On)
    arguments_ = {data.x,   data.graph, data.y,           data.train,
                  data.val, data.test,  data.edge_weight, data.edge_attr};
  body_ = [&data, function](const std::vector<Argument>& passed) {
    if (passed.empty()) return function(data);
    const auto tensor = [&](size_t i) { return std::get<Tensor>(passed[i]); };
    return function({data.name, tensor(0), std::get<Graph>(passed[1]), tensor(2), tensor(3),
                     tensor(4), tensor(5), data.task, tensor(6), tensor(7)});
  };
}

}  // namespace edgefuse::detail
