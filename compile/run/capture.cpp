#include <type_traits>

#include <edgefuse/compile/run/capture.h>
#include <edgefuse/core/cuda/runtime.h>

namespace edgefuse::detail {
namespace {

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

void check_capture(cudaError_t status) { cuda::check(status, "capturing a CUDA graph"); }

// Ends the capture even if a step throws, so that the process stays usable.
class Recording {
 public:
  // Relaxed, because a library call may have to allocate its workspace.
  Recording() { check_capture(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed)); }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  ~Recording() {
    if (finished_) return;
    cudaGraph_t graph = nullptr;
    if (cudaStreamEndCapture(stream(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
  }

  cudaStream_t stream() const { return stream_.get(); }

  size_t nodes_so_far() const {
    cudaStreamCaptureStatus status{};
    cudaGraph_t graph = nullptr;
    check_capture(cudaStreamGetCaptureInfo(stream(), &status, nullptr, &graph));
    size_t count = 0;
    check_capture(cudaGraphGetNodes(graph, nullptr, &count));
    return count;
  }

  Owned<cudaGraph_t> finish() {
    cudaGraph_t graph = nullptr;
    finished_ = true;
    check_capture(cudaStreamEndCapture(stream(), &graph));
    return {graph, cudaGraphDestroy};
  }

 private:
  Owned<cudaStream_t> stream_ = cuda::new_stream();
  bool finished_ = false;
};

}  // namespace

CapturedGraph capture(size_t first, size_t last, int64_t times,
                      const std::function<void(size_t)>& launch) {
  Backend& gpu = cuda_backend();
  const int64_t launched_before = gpu.kernels;
  auto scratch = std::make_shared<std::vector<std::shared_ptr<Storage>>>();
  const RetainAllocations retain(*scratch);
  Recording recording;
  std::vector<int> step_of_node;
  for (int64_t time = 0; time < times; ++time) {
    for (size_t step = first; step < last; ++step) {
      const cuda::StreamScope scope(recording.stream());
      launch(step);
      step_of_node.resize(recording.nodes_so_far(), static_cast<int>(step));
    }
  }
  const Owned<cudaGraph_t> graph = recording.finish();
  const int64_t kernels = gpu.kernels - launched_before;
  gpu.kernels -= kernels;  // None of them has run.

  cudaGraphExec_t instance = nullptr;
  check_capture(cudaGraphInstantiate(&instance, graph.get(), 0));
  const auto replay = [&gpu, kernels, scratch,
                       owned = Owned<cudaGraphExec_t>(instance, cudaGraphExecDestroy)] {
    cuda::check(cudaGraphLaunch(owned.get(), cuda::stream()), "replaying a CUDA graph");
    gpu.kernels += kernels;
    ++gpu.graph_launches;
  };
  return {replay, std::move(step_of_node)};
}

}  // namespace edgefuse::detail
