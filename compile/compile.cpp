#include <chrono>
#include <list>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/run/compilation.h>
#include <edgefuse/core/tracer.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kMostCompilations = 8;
constexpr size_t kMostReasons = 100;

}  // namespace

struct Dispatcher::State {
  CompileOptions options;
  std::list<Compilation> recent;  ///< The latest used first.
  std::vector<std::weak_ptr<Storage>> changeable;
  CompileReport history;

  Compilation& compilation_for(const Body& body, const std::vector<Argument>& arguments) {
    std::string first_reason;
    for (auto entry = recent.begin(); entry != recent.end();) {
      const std::string staleness = entry->staleness();
      const std::string reason = staleness.empty() ? entry->mismatch(arguments) : staleness;
      if (reason.empty()) {
        recent.splice(recent.begin(), recent, entry);
        return recent.front();
      }
      if (first_reason.empty()) first_reason = reason;
      entry = staleness.empty() ? std::next(entry) : discard(entry);
    }
    if (recent.size() == kMostCompilations) discard(std::prev(recent.end()));

    const auto start = std::chrono::steady_clock::now();
    recent.emplace_front(body, arguments, options, Assumptions(changeable));
    history.compile_seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (++history.compilations > 1 && history.recompile_reasons.size() < kMostReasons) {
      history.recompile_reasons.push_back(first_reason);
    }
    return recent.front();
  }

  std::list<Compilation>::iterator discard(std::list<Compilation>::iterator entry) {
    for (const auto& storage : entry->assumptions().broken()) changeable.emplace_back(storage);
    history.captures += entry->captures_made();
    return recent.erase(entry);
  }
};

Dispatcher::Dispatcher(const CompileOptions& options) : state_(std::make_unique<State>()) {
  state_->options = options;
}

Dispatcher::Dispatcher(Dispatcher&&) noexcept = default;
Dispatcher& Dispatcher::operator=(Dispatcher&&) noexcept = default;
Dispatcher::~Dispatcher() = default;

std::vector<Tensor> Dispatcher::call(const Body& body, const std::vector<Argument>& arguments) {
  // Called from another compiled function, it becomes part of that one.
  if (state_->options.mode == Mode::Eager || active_recorder() != nullptr) return body(arguments);
  return state_->compilation_for(body, arguments).call(arguments);
}

CompileReport Dispatcher::report() const {
  CompileReport report = state_->history;
  for (const Compilation& compilation : state_->recent)
    report.captures += compilation.captures_made();
  if (!state_->recent.empty()) state_->recent.front().describe(report);
  return report;
}

}  // namespace edgefuse::detail
