#pragma once

#include <edgefuse/compile/compile.h>
#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail {

/// A function of one data set, compiled. Closing over the data lets the compiler lay it out ahead
/// of time. With Dynamic::On it is passed as arguments instead, so that the option means what it
/// says.
class DatasetFunction {
 public:
  /// `data` must outlive it.
  DatasetFunction(const Dataset& data, const std::function<Tensor(const Dataset&)>& function,
                  const CompileOptions& options);
  DatasetFunction(const Dataset& data,
                  const std::function<std::vector<Tensor>(const Dataset&)>& function,
                  const CompileOptions& options);

  std::vector<Tensor> all_results() { return dispatcher_.call(body_, arguments_); }
  Tensor operator()() { return all_results().front(); }
  void repeat(int64_t times) { dispatcher_.repeat(body_, arguments_, times); }
  CompileReport report() const { return dispatcher_.report(); }
  std::string explain() const { return dispatcher_.explain(); }

 private:
  Dispatcher dispatcher_;
  Body body_;
  std::vector<Argument> arguments_;
};

/// A function of any data set of one kind, such as a batch of graphs, compiled.
class BatchFunction {
 public:
  BatchFunction(std::function<Tensor(const Dataset&)> function, const CompileOptions& options)
      : function_(std::move(function)), dispatcher_(options) {}

  Tensor operator()(const Dataset& batch);
  /// Has the kernels chosen for this batch, whichever is the first to run.
  void prepare(const Dataset& batch);
  CompileReport report() const { return dispatcher_.report(); }

 private:
  Body body_for(const Dataset& batch) const;

  std::function<Tensor(const Dataset&)> function_;
  Dispatcher dispatcher_;
};

}  // namespace edgefuse::detail
