#include <utility>

#include <dlfcn.h>

#include <edgefuse/core/cuda/runtime.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

thread_local cudaStream_t chosen_stream = nullptr;
thread_local cudaStream_t callers_stream = nullptr;

int selected_gpu() {
  int selected = 0;
  cuda::check(cudaGetDevice(&selected), "asking which GPU is selected");
  return selected;
}

cudaDeviceProp properties_of(int gpu) {
  cudaDeviceProp card{};
  cuda::check(cudaGetDeviceProperties(&card, gpu), "reading the GPU's properties");
  return card;
}

// The runtime says GPU 0 for a thread that has selected none. Only the driver can tell the two
// apart.
bool has_selected_a_gpu() {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* const get_context = driver != nullptr ? dlsym(driver, "cuCtxGetCurrent") : nullptr;
  void* context = nullptr;
  if (get_context != nullptr) reinterpret_cast<int (*)(void**)>(get_context)(&context);
  return context != nullptr;
}

cudaStream_t shared_stream() {
  static cudaStream_t shared = [] {
    cudaStream_t created = nullptr;
    cuda::check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking), "creating a stream");
    return created;
  }();
  return shared;
}

// Destructors call it, so a failure is left for the next launch to report.
void wait_for(cudaStream_t earlier, cudaStream_t later) {
  cudaEvent_t done = nullptr;
  if (cudaEventCreateWithFlags(&done, cudaEventDisableTiming) != cudaSuccess) return;
  cudaEventRecord(done, earlier);
  cudaStreamWaitEvent(later, done);
  cudaEventDestroy(done);
}

std::string find_problem() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    return fmt::format("CUDA says \"{}\"", cudaGetErrorString(status));
  }
  if (count == 0) return "CUDA finds no device";
  const cudaDeviceProp card = properties_of(selected_gpu());
  if (card.major * 10 + card.minor >= 75) return "";
  return fmt::format("{} is sm_{}{}, and sm_75 or later is needed", card.name, card.major,
                     card.minor);
}

}  // namespace

int choose_gpu(std::optional<int> wanted) {
  static const int gpu = [&] {
    if (!wanted) return selected_gpu();
    int count = 0;
    cuda::check(cudaGetDeviceCount(&count), "counting the GPUs");
    if (*wanted < 0 || *wanted >= count) fail("there is no GPU {}: CUDA finds {}", *wanted, count);
    cuda::check(cudaSetDevice(*wanted), "selecting the GPU");
    return *wanted;
  }();
  if (wanted.value_or(gpu) != gpu)
    fail("this process runs on GPU {}, so it cannot use GPU {} too: start a process for each", gpu,
         *wanted);
  return gpu;
}

const std::string& cuda_problem() {
  static const std::string problem = find_problem();
  return problem;
}

namespace cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // So that the next launch does not report it again.
  if (status == cudaErrorMemoryAllocation) {
    throw OutOfMemory(fmt::format("out of memory on cuda while {}", action));
  }
  if (status == cudaErrorUnsupportedPtxVersion || status == cudaErrorNoKernelImageForDevice) {
    const cudaDeviceProp& card = properties();
    fail(
        "this build has no code that the driver can run on {}: build it again on this machine, or "
        "with -DCMAKE_CUDA_ARCHITECTURES={}{}",
        card.name, card.major, card.minor);
  }
  fail("CUDA failed while {}: {}", action, cudaGetErrorString(status));
}

void check_selected_gpu() {
  const int selected = selected_gpu(), ours = choose_gpu();
  if (selected == ours) return;
  if (selected == 0 && !has_selected_a_gpu())
    return check(cudaSetDevice(ours), "selecting the GPU");
  fail(
      "this thread has selected GPU {0}, but edgefuse runs on GPU {1}. Call cudaSetDevice({1}) "
      "first, "
      "or begin with Device::cuda({0})",
      selected, ours);
}

void check_supports(Precision precision) {
  const cudaDeviceProp& card = properties();
  if (precision == Precision::Fp32 || card.major >= 8) return;
  fail("{} needs a GPU of sm_80 or later, but {} is sm_{}{}: use --precision fp32",
       to_string(precision), card.name, card.major, card.minor);
}

const cudaDeviceProp& properties() {
  static const cudaDeviceProp card = properties_of(choose_gpu());
  return card;
}

cudaStream_t stream() {
  check_selected_gpu();
  return unchecked_stream();
}

cudaStream_t unchecked_stream() {
  return chosen_stream != nullptr ? chosen_stream : shared_stream();
}

std::shared_ptr<CUstream_st> new_stream() {
  check_selected_gpu();
  cudaStream_t created = nullptr;
  check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking), "creating a stream");
  return {created, cudaStreamDestroy};
}

cudaStream_t use_callers_stream(cudaStream_t stream) {
  cudaStream_t before = unchecked_stream();
  chosen_stream = stream;
  wait_for(before, unchecked_stream());
  return std::exchange(callers_stream, stream);
}

void order_callers_stream(bool after_ours) {
  if (callers_stream == nullptr || chosen_stream != callers_stream) return;
  after_ours ? wait_for(shared_stream(), callers_stream)
             : wait_for(callers_stream, shared_stream());
}

StreamScope::StreamScope(cudaStream_t stream) : previous_(std::exchange(chosen_stream, stream)) {}

StreamScope::~StreamScope() { chosen_stream = previous_; }

}  // namespace cuda
}  // namespace edgefuse::detail
