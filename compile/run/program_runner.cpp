#include <algorithm>

#include <edgefuse/compile/inspect/explain.h>
#include <edgefuse/compile/program/padding.h>
#include <edgefuse/compile/program/plan_memory.h>
#include <edgefuse/compile/program/sizes.h>
#include <edgefuse/compile/run/context.h>
#include <edgefuse/compile/run/runner.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kMostContexts = 16;

class ProgramRunner final : public Runner {
 public:
  ProgramRunner(Program program, Mode mode)
      : program_(std::move(program)), mode_(mode), sized_(program_.symbols.size(), false) {
    for (const Buffer& buffer : program_.buffers) {
      const int source = static_cast<int>(buffer.where);
      if (buffer.place == Buffer::Place::Source &&
          program_.sources[source].role != Source::Role::RowCount &&
          program_.sources[source].role != Source::Role::Fed) {
        used_.push_back(source);
      }
      if (!buffer.type.shape.empty()) note_size(buffer.type.shape.front());
    }
    for (const Step& step : program_.steps) {
      note_size(step.grid.rows);
      note_size(step.attributes.segments);
    }
  }

  const std::vector<Source>& sources() const override { return program_.sources; }
  const std::vector<int>& sources_used() const override { return used_; }

  std::vector<Tensor> run(std::vector<Tensor> sources,
                          const std::vector<int64_t>& counts) override {
    latest_counts_ = counts;
    return context_for(counts).run(std::move(sources), counts);
  }

  const Program* program() const override { return &program_; }

  int64_t captures_made() const override {
    int64_t captures = captures_dropped_;
    for (const Context& context : recent_) captures += context.captures_made();
    return captures;
  }

  void describe(CompileReport& report) const override {
    for (const Step& step : program_.steps) report.kernels.push_back(step.name);
    report.ops += program_.ops;
    const Program plan = latest_plan();
    for (const Buffer& buffer : plan.buffers) {
      if (buffer.place != Buffer::Place::Source) report.buffers.push_back(buffer.type.shape);
    }
    report.arena_bytes += plan.arena_bytes;
    if (!report.dynamic_rows.empty() || recent_.empty()) return;
    for (size_t i = 0; i < sized_.size(); ++i) {
      if (sized_[i])
        report.dynamic_rows.push_back({latest_counts_[i], recent_.front().capacities()[i]});
    }
  }

  std::string explain() const override { return detail::explain(latest_plan()); }

 private:
  // A symbol that sizes nothing must not multiply the buckets.
  void note_size(int64_t size) {
    if (const Symbol* symbol = find_symbol(program_.symbols, size))
      sized_[symbol - program_.symbols.data()] = true;
  }

  std::vector<int64_t> capacities_for(const std::vector<int64_t>& counts) const {
    std::vector<int64_t> capacities(counts.size());
    for (size_t i = 0; i < counts.size(); ++i)
      capacities[i] = sized_[i] ? capacity_for(counts[i]) : 0;
    RunningFeeds::set_capacities(program_, counts, capacities);
    return capacities;
  }

  // A feed's capacities come in no buckets, so there the largest context serves all calls.
  bool suits(const std::vector<int64_t>& offered, const std::vector<int64_t>& needed) const {
    return program_.feeds.empty() ? offered == needed
                                  : std::ranges::equal(offered, needed, std::greater_equal());
  }

  Context& context_for(const std::vector<int64_t>& counts) {
    const std::vector<int64_t> capacities = capacities_for(counts);
    const auto found = std::ranges::find_if(
        recent_, [&](const Context& context) { return suits(context.capacities(), capacities); });
    if (found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
      return recent_.front();
    }
    while (recent_.size() == kMostContexts ||
           (!recent_.empty() && suits(capacities, recent_.back().capacities()))) {
      captures_dropped_ += recent_.back().captures_made();
      recent_.pop_back();
    }
    return recent_.emplace_front(program_, capacities, mode_);
  }

  // A backward program may not have run yet.
  Program latest_plan() const {
    if (!recent_.empty()) return recent_.front().plan();
    return plan_memory(program_, capacities_for(expected_counts(program_.symbols)));
  }

  Program program_;
  Mode mode_;
  std::vector<int> used_;
  std::vector<bool> sized_;
  std::list<Context> recent_;  ///< The latest used first.
  std::vector<int64_t> latest_counts_;
  int64_t captures_dropped_ = 0;
};

}  // namespace

std::unique_ptr<Runner> program_runner(Program program, Mode mode) {
  return std::make_unique<ProgramRunner>(std::move(program), mode);
}

}  // namespace edgefuse::detail
