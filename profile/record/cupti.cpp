#include <atomic>
#include <cstdlib>
#include <mutex>
#include <unordered_map>
#include <utility>

#include <cupti.h>

#include <edgefuse/core/cuda/runtime.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/tracing/span.h>
#include <edgefuse/profile/record/gpu_activity.h>

namespace edgefuse::detail {
namespace {

#if CUDA_VERSION >= 13000
using KernelRecord = CUpti_ActivityKernel10;
using CopyRecord = CUpti_ActivityMemcpy6;
#else
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
#endif

constexpr size_t kBufferBytes = size_t{4} << 20U;
constexpr auto kOurIds = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0;
// Our ids are reported only for calls that are themselves recorded, hence the last two.
constexpr CUpti_ActivityKind kKinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                         CUPTI_ACTIVITY_KIND_MEMCPY,
                                         CUPTI_ACTIVITY_KIND_MEMSET,
                                         CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                                         CUPTI_ACTIVITY_KIND_RUNTIME,
                                         CUPTI_ACTIVITY_KIND_DRIVER};

void check(CUptiResult status) {
  if (status == CUPTI_SUCCESS) return;
  const char* reason = "unknown error";
  cuptiGetResultString(status, &reason);
  fail("cannot record the GPU's kernels: CUPTI says {}. Under Nsight, use NVTX ranges instead",
       reason);
}

/// What CUPTI has handed over, perhaps from a thread of its own.
struct Inbox {
  std::vector<std::pair<uint32_t, GpuRecord>> by_call;
  std::unordered_map<uint32_t, int64_t> event_of_call;
  size_t dropped = 0;

  template <class Record>
  void add_work(const CUpti_Activity* activity, std::string name) {
    const auto& work = *reinterpret_cast<const Record*>(activity);
    by_call.emplace_back(
        work.correlationId,
        GpuRecord{std::move(name), static_cast<int64_t>(work.start), static_cast<int64_t>(work.end),
                  work.streamId, work.graphNodeId});
  }

  void add(const CUpti_Activity* activity) {
    if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const char* symbol = reinterpret_cast<const KernelRecord*>(activity)->name;
      add_work<KernelRecord>(activity, symbol != nullptr ? demangled(symbol) : "kernel");
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      add_work<CopyRecord>(activity, "memcpy");
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      add_work<CUpti_ActivityMemset4>(activity, "memset");
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) {
      const auto& link = *reinterpret_cast<const CUpti_ActivityExternalCorrelation*>(activity);
      if (link.externalKind == kOurIds)
        event_of_call[link.correlationId] = static_cast<int64_t>(link.externalId);
    }
  }
};

std::mutex inbox_mutex;
Inbox inbox;
std::atomic<bool> in_use = false;

void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = static_cast<uint8_t*>(std::calloc(kBufferBytes, 1));
  *size = kBufferBytes;
  *most_records = 0;
}

void CUPTIAPI read_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t /*size*/,
                          size_t filled) {
  const std::scoped_lock lock(inbox_mutex);
  CUpti_Activity* activity = nullptr;
  while (cuptiActivityGetNextRecord(buffer, filled, &activity) == CUPTI_SUCCESS)
    inbox.add(activity);
  size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
  inbox.dropped += dropped;
  std::free(buffer);
}

class Cupti final : public GpuActivity {
 public:
  Cupti() {
    if (in_use.exchange(true)) fail("Profiler: another thread is already recording the GPU");
  }
  Cupti(const Cupti&) = delete;
  Cupti& operator=(const Cupti&) = delete;

  ~Cupti() override {
    credit(-1);
    cudaDeviceSynchronize();
    for (const CUpti_ActivityKind kind : kKinds) cuptiActivityDisable(kind);
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    // While it stays attached, launches are slower. Before CUDA 12.6, attaching a second time is
    // reported to crash programs that use graphs.
    if (CUDA_VERSION >= 12060) cuptiFinalize();
    const std::scoped_lock lock(inbox_mutex);
    inbox = {};
    in_use = false;
  }

  static void start() {
    wait();
    check(cuptiActivityRegisterCallbacks(lend_buffer, read_buffer));
    for (const CUpti_ActivityKind kind : kKinds) check(cuptiActivityEnable(kind));
  }

  void credit(int64_t event) override {
    uint64_t last = 0;
    if (credits_) cuptiActivityPopExternalCorrelationId(kOurIds, &last);
    credits_ =
        event >= 0 && cuptiActivityPushExternalCorrelationId(kOurIds, event) == CUPTI_SUCCESS;
  }

  std::vector<GpuRecord> take() override {
    wait();
    check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    uint64_t now = 0;
    check(cuptiGetTimestamp(&now));
    const int64_t shift = steady_nanoseconds() - static_cast<int64_t>(now);

    const std::scoped_lock lock(inbox_mutex);
    Inbox received = std::exchange(inbox, {});
    if (received.dropped > 0)
      warn(fmt::format("CUPTI lost {} records: profile fewer steps", received.dropped));
    std::vector<GpuRecord> records;
    for (auto& [call, record] : received.by_call) {
      const auto event = received.event_of_call.find(call);
      if (event == received.event_of_call.end()) continue;  // Another thread launched it.
      record.event = event->second;
      record.start_ns += shift;
      record.end_ns += shift;
      records.push_back(std::move(record));
    }
    return records;
  }

 private:
  static void wait() { cuda::check(cudaDeviceSynchronize(), "waiting for the GPU"); }

  bool credits_ = false;
};

}  // namespace

std::unique_ptr<GpuActivity> watch_gpu() {
  auto activity = std::make_unique<Cupti>();
  Cupti::start();
  return activity;
}

}  // namespace edgefuse::detail
