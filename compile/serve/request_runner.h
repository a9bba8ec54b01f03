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

 private:
  ArrayView fetched(const ArrayView& endpoints, size_t which);
  bool is_used_in_place(const ArrayView& view) const;
  Bucket& bucket_for(bool copies);
  void build_graphs(const Bucket& bucket);
  void place_arrays(Bucket& bucket, const CallersArrays& arrays);
  void launch(Bucket& bucket, Counts& counts, bool padded);
  void replay(Bucket& bucket);
  void deliver(const Bucket& bucket, const ArrayView& out);
  void run_eagerly(const CallersArrays& arrays);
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
  // Kept from request to request for their memory alone.
  Counts counts_, capacities_;
  std::vector<std::span<const std::byte>> contents_;
  std::array<std::vector<std::byte>, 2> fetched_;
};

}  // namespace edgefuse::detail
