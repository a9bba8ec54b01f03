#include <atomic>
#include <cstdlib>
#include <utility>

#include <cxxabi.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/tracing/span.h>

namespace edgefuse {
namespace detail {
namespace {

struct OpenSpan {
  std::string module;
  bool opaque = false;
};

thread_local Observer* current_observer = nullptr;
// A span may outlive its observer, and must not then report to the next.
thread_local uint64_t current_observer_number = 0;
thread_local std::vector<OpenSpan> open_spans;

}  // namespace

Observer::Observer() {
  if (current_observer != nullptr)
    fail("this thread already has a Profiler or NvtxRanges: end that first");
  static std::atomic<uint64_t> made = 0;
  current_observer = this;
  current_observer_number = ++made;
  open_spans.clear();
}

Observer::~Observer() {
  if (current_observer != this) return;
  current_observer = nullptr;
  current_observer_number = 0;
}

Observer* observer() { return current_observer; }

bool profiling() {
  return current_observer != nullptr && (open_spans.empty() || !open_spans.back().opaque);
}

std::string profiled_module() { return open_spans.empty() ? "" : open_spans.back().module; }

std::string demangled(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  return readable ? readable.get() : symbol;
}

void Span::begin(SpanLabel label) {
  if (label.module.empty()) label.module = profiled_module();
  OpenSpan opened{label.module, label.opaque};
  current_observer->begin(std::move(label));
  open_spans.push_back(std::move(opened));
  observer_ = current_observer_number;
}

void Span::end() const {
  if (observer_ != current_observer_number) return;
  open_spans.pop_back();
  current_observer->end();
}

}  // namespace detail

ProfileScope::ProfileScope(std::string_view name) {
  if (detail::profiling()) span_.begin({.name = std::string(name)});
}

}  // namespace edgefuse
