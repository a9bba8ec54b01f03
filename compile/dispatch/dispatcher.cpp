#include <chrono>
#include <list>
#include <utility>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/dispatch/compilation.h>
#include <edgefuse/compile/dispatch/variations.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/tracing/span.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kMostCompilations = 8;
constexpr size_t kMostReasons = 100;

}  // namespace

struct Dispatcher::State {
  using Entry = std::list<Compilation>::iterator;

  explicit State(const CompileOptions& chosen)
      : options(chosen),
        policy(chosen.backend == CompileBackend::Replay ? Dynamic::Off : chosen.dynamic) {
    if (chosen.backend == CompileBackend::Replay) options.named_sizes.reset();
  }

  std::vector<Tensor> call(const Body& body, const std::vector<Argument>& arguments) {
    std::optional<Mismatch> mismatch = drop_stale();
    // A compilation for exactly these arguments is faster than a general one, so it goes first.
    for (const bool general : {false, true}) {
      for (auto entry = recent.begin(); entry != recent.end(); ++entry) {
        if (entry->trace().signature.is_general() != general) continue;
        auto outcome = entry->match(arguments);
        if (auto* binding = std::get_if<Binding>(&outcome)) {
          recent.splice(recent.begin(), recent, entry);
          return entry->call(std::move(*binding));
        }
        if (!mismatch && entry == recent.begin()) mismatch = std::get<Mismatch>(outcome);
      }
    }
    Compilation& compilation = compile(body, arguments, mismatch);
    return compilation.call(std::get<Binding>(compilation.trace().signature.bind(arguments)));
  }

  // Makes several calls at once, if the last has left all as its compilation wants it.
  bool repeats_the_last(const std::vector<Argument>& arguments) {
    Compilation& last = recent.front();
    if (!last.can_repeat() || !last.staleness().empty()) return false;
    auto outcome = last.match(arguments);
    auto* binding = std::get_if<Binding>(&outcome);
    if (binding != nullptr) last.call(std::move(*binding), kCallsAReplay);
    return binding != nullptr;
  }

  Compilation& compile(const Body& body, const std::vector<Argument>& arguments,
                       const std::optional<Mismatch>& mismatch) {
    Span span;
    if (profiling()) span.begin({.name = "compile", .opaque = true});
    const auto start = std::chrono::steady_clock::now();
    Trace traced = trace(body, arguments, policy.decide(arguments), options);
    if (mismatch) prepare_to_recompile(*mismatch, traced);
    recent.emplace_front(std::move(traced), options, Assumptions(changeable), arguments);
    history.compile_seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    ++history.compilations;
    return recent.front();
  }

  // Gives the reason, if any was dropped.
  std::optional<Mismatch> drop_stale() {
    std::optional<Mismatch> reason;
    for (auto entry = recent.begin(); entry != recent.end();) {
      const std::string staleness = entry->staleness();
      if (!staleness.empty()) reason = Mismatch{staleness};
      entry = staleness.empty() ? std::next(entry) : discard(entry);
    }
    return reason;
  }

  void prepare_to_recompile(Mismatch mismatch, const Trace& next) {
    // A count that is fixed for being 0 or 1 says nothing of other counts.
    if (mismatch.new_size > 1 && next.fixed_counts.contains(*mismatch.new_size)) {
      mismatch.reason +=
          ", and a row count could not vary because " + next.fixed_counts.at(*mismatch.new_size);
      falls_short("a function is compiled again for each size: " + mismatch.reason);
    } else if (!mismatch.restriction.empty()) {
      mismatch.reason += ", and a row count was restricted because " + mismatch.restriction;
      if (!std::exchange(warned_of_a_restriction, true))
        warn("a function is compiled once more: " + mismatch.reason);
    }
    if (options.dynamic == Dynamic::On && mismatch.new_size &&
        !std::exchange(warned_of_a_restriction, true) && !warned)
      warn("a function is compiled once more: " + mismatch.reason);
    if (recent.size() == kMostCompilations) {
      falls_short(fmt::format(
          "a function has needed more than {} compilations, so old ones are dropped. This time, {}",
          kMostCompilations, mismatch.reason));
      discard(std::prev(recent.end()));
    }
    if (history.recompile_reasons.size() < kMostReasons)
      history.recompile_reasons.push_back(mismatch.reason);
  }

  void falls_short(const std::string& message) {
    if (options.fullgraph) fail("fullgraph: {}", message);
    if (!std::exchange(warned, true)) warn(message);
  }

  Entry discard(Entry entry) {
    for (const auto& storage : entry->assumptions().broken()) changeable.emplace_back(storage);
    for (const Runner* runner : entry->runners()) history.captures += runner->captures_made();
    return recent.erase(entry);
  }

  bool is_eager() const { return options.disable || options.mode == Mode::Eager; }

  CompileOptions options;
  VariationPolicy policy;
  std::list<Compilation> recent;  ///< The latest used first.
  std::vector<std::weak_ptr<Storage>> changeable;
  CompileReport history;
  bool warned = false, warned_of_a_restriction = false;
};

Argument to_argument(const Membership& batch) {
  return batch.defined() ? Argument(batch.graph()) : Argument(Tensor());
}

Membership membership_from(const Argument& argument) {
  const auto* graph = std::get_if<Graph>(&argument);
  return graph != nullptr ? Unchecked::membership(*graph) : Membership();
}

Dispatcher::Dispatcher(const CompileOptions& options) : state_(std::make_unique<State>(options)) {
  if (options.opt_level < 0 || options.opt_level > 3) {
    fail("compile: opt_level {} is outside the valid range [0, 3]", options.opt_level);
  }
}

Dispatcher::Dispatcher(Dispatcher&&) noexcept = default;
Dispatcher& Dispatcher::operator=(Dispatcher&&) noexcept = default;
Dispatcher::~Dispatcher() = default;

std::vector<Tensor> Dispatcher::call(const Body& body, const std::vector<Argument>& arguments) {
  // Called from another compiled function, it becomes part of that one.
  if (state_->is_eager() || active_recorder() != nullptr) return body(arguments);
  const ProfileScope scope("compiled function");
  return state_->call(body, arguments);
}

void Dispatcher::repeat(const Body& body, const std::vector<Argument>& arguments, int64_t times) {
  const bool is_compiled = !state_->is_eager() && active_recorder() == nullptr;
  while (times > 0) {
    call(body, arguments);
    --times;
    while (is_compiled && times >= kCallsAReplay && state_->repeats_the_last(arguments))
      times -= kCallsAReplay;
  }
}

void Dispatcher::prepare(const Body& body, const std::vector<Argument>& arguments) {
  if (!state_->is_eager() && state_->recent.empty()) state_->compile(body, arguments, std::nullopt);
}

CompileReport Dispatcher::report() const {
  CompileReport report = state_->history;
  for (const Compilation& compilation : state_->recent) {
    for (const Runner* runner : compilation.runners()) report.captures += runner->captures_made();
  }
  if (!state_->recent.empty()) state_->recent.front().describe(report);
  return report;
}

std::string Dispatcher::explain() const {
  if (state_->is_eager()) return "Not compiled: it runs eagerly.\n";
  if (state_->recent.empty()) return "Not compiled yet: that happens at the first call.\n";
  const Compilation& latest = state_->recent.front();
  std::string text;
  for (const Runner* runner : latest.runners()) {
    text += (text.empty() ? "" : "\nBackward pass: ") + runner->explain();
  }
  const CompileReport plan = report();
  if (plan.pruned) text += "Rows that no result depends on are pruned.\n";
  if (plan.sparse_features) text += "Constant features enter their products as sparse matrices.\n";
  for (const auto& [count, reason] : latest.trace().fixed_counts) {
    text += fmt::format("The row count {} cannot vary, because {}.\n", count, reason);
  }
  for (const std::string& reason : state_->history.recompile_reasons) {
    text += fmt::format("Compiled again because {}.\n", reason);
  }
  return text;
}

void Dispatcher::reset() { state_ = std::make_unique<State>(state_->options); }

}  // namespace edgefuse::detail
