#include <type_traits>

#include <edgefuse/compile/run/capture.h>
#include <edgefuse/core/cuda/runtime.h>

namespace edgefuse::detail {
namespace {

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

void check_capture(cudaError_t status) { cuda::check(status, "capturing a CUDA graph"); }

Owned<cudaStream_t> new_stream() {
  cudaStream_t stream = nullptr;
  check_capture(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

Owned<cudaEvent_t> record_event(const Owned<cudaStream_t>& stream) {
  cudaEvent_t event = nullptr;
  check_capture(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  Owned<cudaEvent_t> owned(event, cudaEventDestroy);
  check_capture(cudaEventRecord(event, stream.get()));
  return owned;
}

void wait(const Owned<cudaStream_t>& stream, const Owned<cudaEvent_t>& event) {
  check_capture(cudaStreamWaitEvent(stream.get(), event.get()));
}

// Ends the capture even if a step throws, so that the process stays usable.
class Recording {
 public:
  // Relaxed, because a library call may have to allocate its workspace.
  Recording() {
    check_capture(cudaStreamBeginCapture(origin_.get(), cudaStreamCaptureModeRelaxed));
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  ~Recording() {
    if (finished_) return;
    cudaGraph_t graph = nullptr;
    if (cudaStreamEndCapture(origin_.get(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
  }

  // A new stream for each branch lets events spell out exactly its dependencies.
  void add(const Step& step, const std::function<void(const Step&)>& launch) {
    if (step.after != std::vector{static_cast<int>(done_.size()) - 1}) {
      streams_.push_back(new_stream());
      if (step.after.empty()) wait(streams_.back(), record_event(origin_));
      for (const int earlier : step.after) wait(streams_.back(), done_[earlier]);
    }
    const Owned<cudaStream_t>& stream = streams_.back();
    const cuda::StreamScope scope(stream.get());
    launch(step);
    step_of_node_.resize(nodes_so_far(), static_cast<int>(done_.size()));
    done_.push_back(record_event(stream));
  }

  const std::vector<int>& step_of_node() const { return step_of_node_; }

  Owned<cudaGraph_t> finish() {
    for (const Owned<cudaEvent_t>& event : done_) wait(origin_, event);
    cudaGraph_t graph = nullptr;
    finished_ = true;
    check_capture(cudaStreamEndCapture(origin_.get(), &graph));
    return {graph, cudaGraphDestroy};
  }

 private:
  size_t nodes_so_far() const {
    cudaStreamCaptureStatus status{};
    cudaGraph_t graph = nullptr;
    check_capture(cudaStreamGetCaptureInfo(origin_.get(), &status, nullptr, &graph));
    size_t count = 0;
    check_capture(cudaGraphGetNodes(graph, nullptr, &count));
    return count;
  }

  Owned<cudaStream_t> origin_ = new_stream();
  std::vector<Owned<cudaStream_t>> streams_;
  std::vector<Owned<cudaEvent_t>> done_;
  std::vector<int> step_of_node_;
  bool finished_ = false;
};

}  // namespace

CapturedGraph capture(const Program& program, const std::function<void(const Step&)>& launch) {
  Backend& gpu = cuda_backend();
  const int64_t launched_before = gpu.kernels;
  auto scratch = std::make_shared<std::vector<std::shared_ptr<Storage>>>();
  const RetainAllocations retain(*scratch);
  Recording recording;
  for (const Step& step : program.steps) recording.add(step, launch);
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
  return {replay, recording.step_of_node()};
}

}  // namespace edgefuse::detail
