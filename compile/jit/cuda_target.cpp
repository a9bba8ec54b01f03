#include <vector>

#include <cuda.h>
#include <dlfcn.h>

#include <edgefuse/compile/jit/nvrtc.h>
#include <edgefuse/core/cuda/runtime.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

// Found at run time, so that the program still starts where there is no driver.
template <class Function>
Function* driver_function(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) fail("the CUDA driver has no function {}", name);
  return reinterpret_cast<Function*>(function);
}

#define EDGEFUSE_DRIVER(name) driver_function<decltype(name)>(#name)

void check_driver(CUresult status, std::string_view action, const std::string& kernel) {
  if (status == CUDA_SUCCESS) return;
  const char* reason = "unknown error";
  EDGEFUSE_DRIVER(cuGetErrorString)(status, &reason);
  fail("CUDA failed while {} the kernel {}: {}", action, kernel, reason);
}

// The runtime binds its context to a thread only when that thread calls it.
void bind_context() {
  thread_local bool bound = false;
  if (bound) return;
  cuda::check_selected_gpu();  // A host program's own choice must not be undone.
  cuda::check(cudaSetDevice(choose_gpu()), "choosing the GPU");
  bound = true;
}

class CudaKernel final : public Kernel {
 public:
  explicit CudaKernel(const KernelSource& source)
      : name_(source.name), shared_bytes_(static_cast<unsigned>(source.shared_bytes)) {
    const cudaDeviceProp& card = cuda::properties();
    const std::string image = compile_with_nvrtc(source, card.major * 10 + card.minor);
    bind_context();
    check_driver(EDGEFUSE_DRIVER(cuModuleLoadData)(&module_, image.data()), "loading", name_);
    check_driver(EDGEFUSE_DRIVER(cuModuleGetFunction)(&function_, module_, name_.c_str()),
                 "finding", name_);
    if (shared_bytes_ == 0) return;
    check_driver(EDGEFUSE_DRIVER(cuFuncSetAttribute)(
                     function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     static_cast<int>(shared_bytes_)),
                 "reserving shared memory for", name_);
  }

  CudaKernel(const CudaKernel&) = delete;
  CudaKernel& operator=(const CudaKernel&) = delete;

  // Its last launch may still be queued.
  ~CudaKernel() override {
    if (cudaStreamSynchronize(stream_) == cudaSuccess) unload_(module_);
  }

  void launch(std::span<void* const> buffers, const Grid& grid) const override {
    static const auto launch_kernel = EDGEFUSE_DRIVER(cuLaunchKernelEx);
    thread_local std::vector<void*> pointers, arguments;
    pointers.assign(buffers.begin(), buffers.end());
    int64_t sizes[] = {grid.rows, grid.row_blocks()};
    arguments.clear();
    for (void*& pointer : pointers) arguments.push_back(static_cast<void*>(&pointer));
    for (int64_t& size : sizes) arguments.push_back(&size);
    bind_context();
    CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    early.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{static_cast<unsigned>(grid.blocks()),
                                1,
                                1,
                                kBlockThreads,
                                1,
                                1,
                                shared_bytes_,
                                cuda::stream(),
                                &early,
                                grid.starts_early ? 1U : 0U};
    check_driver(launch_kernel(&config, function_, arguments.data(), nullptr), "launching", name_);
  }

 private:
  std::string name_;
  unsigned shared_bytes_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  cudaStream_t stream_ = cuda::stream();
  decltype(&cuModuleUnload) unload_ = EDGEFUSE_DRIVER(cuModuleUnload);
};

}  // namespace

Target cuda_target() {
  cuda::check_supports(precision());
  const cudaDeviceProp& card = cuda::properties();
  int driver = 0;
  cuda::check(cudaDriverGetVersion(&driver), "reading the driver's version");
  return {.gpu = true,
          .resident_threads = int64_t{card.multiProcessorCount} * card.maxThreadsPerMultiProcessor,
          .cache_bytes = card.l2CacheSize,
          // A graph can hold such launches from CUDA 12.3 on.
          .overlaps_launches = card.major >= 9 && driver >= 12030,
          .tensor_cores = tensor_cores_of(card.major * 10 + card.minor, card.multiProcessorCount,
                                          static_cast<int64_t>(card.sharedMemPerBlockOptin)),
          .build = [](const KernelSource& source) { return std::make_shared<CudaKernel>(source); }};
}

}  // namespace edgefuse::detail
