#include <nvtx3/nvToolsExt.h>

#include <edgefuse/core/tracing/span.h>
#include <edgefuse/profile/profiler.h>

namespace edgefuse {
namespace {

class NvtxObserver final : public detail::Observer {
 public:
  NvtxObserver() = default;
  ~NvtxObserver() override {
    while (depth_ > 0) end();
  }

  void begin(detail::SpanLabel label) override {
    nvtxRangePushA(label.name.c_str());
    ++depth_;
  }

  void end() override {
    nvtxRangePop();
    --depth_;
  }

 private:
  int depth_ = 0;
};

}  // namespace

NvtxRanges::NvtxRanges() : observer_(std::make_shared<NvtxObserver>()) {}

}  // namespace edgefuse
