#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <edgefuse/core/array_view.h>
#include <edgefuse/core/module/module.h>

namespace edgefuse {

class ExportedModel;

namespace detail {
struct ServedModel;
class RequestRunner;
}  // namespace detail

/// One graph to predict on. Its arrays may each be on the host or on the predictor's GPU.
struct Request {
  /// [nodes, features], contiguous.
  ArrayView x;
  /// [edges] of int32 or int64, in any order and with any stride.
  ArrayView sources, targets;
  /// [edges] and [edges, edge_features], if the predictor was built to take them.
  ArrayView edge_weight, edge_attr;
};

/// An input or a result of an exported model: its rows, and all its other dimensions as columns.
struct NamedArray {
  std::string_view name;
  ArrayView array;
};

/// What is fixed when a Predictor is built, for all its requests.
struct PredictorOptions {
  /// What requests bring besides x and the edges.
  bool edge_weights = false;
  int64_t edge_features = 0;
  /// A folder that save_kernels() wrote. The CPU then needs no C++ compiler.
  std::filesystem::path kernels;
};

/// What may differ between the threads that share a Predictor.
struct ContextOptions {
  /// The most CPU threads that one request uses.
  int threads = 1;
  /// A cudaStream_t of yours, which must outlive the context. Work is queued on it, after yours. If
  /// unset, the context has a stream of its own.
  std::optional<void*> stream;
};

/// A model's forward pass, compiled once for graphs of any size. It is immutable, so any number of
/// threads can share it and its weights, each through a Context of its own.
class Predictor {
 public:
  /// Puts `model` in evaluation mode, and compiles it for the device that it is on. It must give a
  /// row for each node, must outlive the contexts, and must not change from now on.
  Predictor(Module& model, int64_t features, const PredictorOptions& options = {});

  /// For an exported model of any inputs and results, whose requests name their arrays.
  explicit Predictor(ExportedModel& model, const PredictorOptions& options = {});

  /// The columns of the first result.
  int64_t outputs() const;
  /// The kernels of one request, as Compiled::explain() describes them.
  std::string explain() const;
  /// Writes the CPU's kernels into `folder`, built for each generation of x86-64.
  void save_kernels(const std::filesystem::path& folder) const;

  /// The memory, stream and CUDA graphs of one thread's requests.
  class Context {
   public:
    /// It may outlive `predictor`, though not the model.
    explicit Context(const Predictor& predictor, const ContextOptions& options = {});
    Context(Context&&) noexcept;
    Context& operator=(Context&&) noexcept;
    ~Context();

    /// Fills `out`, which is [nodes, outputs] and contiguous. Only if that is on the GPU and the
    /// stream is yours may it return before the work is done. A bad request throws, and harms
    /// nothing. Once requests of about this size have been seen, it allocates nothing, but in the
    /// few cases that docs/serving.md lists.
    void run(const Request& request, const ArrayView& out);

    /// For an exported model: takes each of its inputs, and fills the results that are given.
    /// Integers on the host may have either width, and any strides; other arrays are contiguous.
    void run(std::span<const NamedArray> inputs, std::span<const NamedArray> results = {});
    void run(std::initializer_list<NamedArray> inputs,
             std::initializer_list<NamedArray> results = {}) {
      run(std::span(inputs.begin(), inputs.end()), std::span(results.begin(), results.end()));
    }
    /// One of the last request's. If no array was given for it, it is on the host, until the next
    /// request. A result whose rows the model counts, such as a neighbour list, comes only so.
    ArrayView result(std::string_view name) const;

   private:
    std::unique_ptr<detail::RequestRunner> runner_;
  };

 private:
  std::shared_ptr<const detail::ServedModel> served_;
};

}  // namespace edgefuse
