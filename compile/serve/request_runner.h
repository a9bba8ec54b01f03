#pragma once

#include <list>
#include <memory>
#include <vector>

#include <edgefuse/compile/run/executor.h>
#include <edgefuse/compile/serve/check_request.h>
#include <edgefuse/compile/serve/request_graphs.h>

namespace edgefuse::detail {

/// What a Predictor::Context is.
///
/// On a GPU, a request that lies wholly on the host is copied to pinned memory, and is then one
/// replay of its bucket's CUDA graph. Otherwise kernels are launched one by one, on the caller's
/// own memory.
class RequestRunner {
 public:
  RequestRunner(std::shared_ptr<const ServedModel> served, const ContextOptions& options);
  RequestRunner(const RequestRunner&) = delete;
  RequestRunner& operator=(const RequestRunner&) = delete;
  ~RequestRunner();

  void run(const Request& request, const ArrayView& out);
  void run(std::span<const NamedArray> inputs, std::span<const NamedArray> results);
  ArrayView result(std::string_view name) const;

 private:
  void serve();
  ArrayView fetched(const ArrayView& endpoints, size_t which);
  bool is_used_in_place(int slot) const;
  Bucket& bucket_for(bool copies);
  void build_graphs(const Bucket& bucket);
  void place_arrays(Bucket& bucket);
  void* place_input(const Bucket& bucket, int slot);
  void* place_result(const Bucket& bucket, int slot) const;
  void launch(Bucket& bucket, Counts& counts, bool padded);
  void replay(Bucket& bucket);
  void deliver(const Bucket& bucket);
  void run_eagerly();
  void wait();

  std::shared_ptr<const ServedModel> served_;
  ContextOptions options_;
  std::unique_ptr<GpuQueue> queue_;  ///< Null on the CPU.
  std::shared_ptr<std::byte> fault_;
  Executor executor_, host_executor_;
  RequestGraphs graphs_;
  std::list<Bucket> recent_;  ///< The latest used first.
  bool in_flight_ = false;
  /// The scratch memory of library calls that are in flight, which no other stream may get yet.
  std::vector<std::shared_ptr<Storage>> scratch_;
  bool has_results_ = false;
  std::vector<Tensor> eager_results_;
  CallersArrays arrays_;
  // Kept from request to request for their memory alone.
  Counts counts_, capacities_;
  std::vector<std::span<const std::byte>> contents_;
  std::array<std::vector<std::byte>, 2> fetched_;
};

}  // namespace edgefuse::detail
