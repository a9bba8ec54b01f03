#include <cstring>

#include <edgefuse/compile/serve/gpu_queue.h>
#include <edgefuse/core/cuda/runtime.h>

namespace edgefuse::detail {
namespace {

class StreamQueue final : public GpuQueue {
 public:
  explicit StreamQueue(std::optional<void*> stream) : owns_(!stream) {
    cuda::check_selected_gpu();
    if (owns_)
      cuda::check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
    if (stream && *stream != nullptr) stream_ = static_cast<cudaStream_t>(*stream);
  }
  StreamQueue(const StreamQueue&) = delete;
  StreamQueue& operator=(const StreamQueue&) = delete;
  ~StreamQueue() override {
    if (owns_) cudaStreamDestroy(stream_);
  }

  void enter() override {
    cuda::check_selected_gpu();
    scope_.emplace(stream_);
  }
  void leave() override { scope_.reset(); }

  void copy(void* to, const void* from, size_t bytes) override {
    cuda::check_selected_gpu();  // The legacy stream is that of the selected GPU.
    cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_),
                "copying a request's array");
  }

  void wait() override { cuda::check(cudaStreamSynchronize(stream_), "waiting for the GPU"); }

  std::shared_ptr<std::byte> allocate_pinned(size_t bytes) override {
    cuda::check_selected_gpu();
    void* memory = nullptr;
    cuda::check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "pinning memory");
    return {static_cast<std::byte*>(std::memset(memory, 0, bytes)), cudaFreeHost};
  }

 private:
  bool owns_;
  cudaStream_t stream_ = cudaStreamLegacy;
  std::optional<cuda::StreamScope> scope_;
};

}  // namespace

std::unique_ptr<GpuQueue> GpuQueue::make(std::optional<void*> stream) {
  return std::make_unique<StreamQueue>(stream);
}

}  // namespace edgefuse::detail
