#include <utility>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/tracer.h>

namespace edgefuse::detail {
namespace {

thread_local Recorder* current = nullptr;

}  // namespace

Recorder* active_recorder() { return current; }

Tracer* active_tracer() { return dynamic_cast<Tracer*>(current); }

TraceScope::TraceScope(Recorder* recorder) : previous_(std::exchange(current, recorder)) {}

TraceScope::~TraceScope() { current = previous_; }

void refuse_while_tracing(std::string_view action, std::string_view instead) {
  if (current != nullptr) {
    fail("{} cannot be part of a compiled function, whose C++ runs only once: {}", action, instead);
  }
}

}  // namespace edgefuse::detail
