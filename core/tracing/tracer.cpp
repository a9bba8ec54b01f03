#include <utility>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {
namespace {

thread_local Recorder* current_recorder = nullptr;

}  // namespace

Recorder* active_recorder() { return current_recorder; }

Tracer* active_tracer() { return dynamic_cast<Tracer*>(current_recorder); }

TraceScope::TraceScope(Recorder* recorder) : previous_(std::exchange(current_recorder, recorder)) {}

TraceScope::~TraceScope() { current_recorder = previous_; }

void refuse_while_tracing(std::string_view action, std::string_view instead) {
  if (current_recorder != nullptr) {
    fail("{} cannot be part of a compiled function, whose C++ runs only once: {}", action, instead);
  }
}

}  // namespace edgefuse::detail
