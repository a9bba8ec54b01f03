#include <algorithm>
#include <list>

#include <edgefuse/compile/inspect/explain.h>
#include <edgefuse/compile/loop/loop_ir.h>
#include <edgefuse/compile/program/capacities.h>
#include <edgefuse/compile/program/modes.h>
#include <edgefuse/compile/run/early_stages.h>
#include <edgefuse/compile/run/executor.h>
#include <edgefuse/compile/run/feeds.h>
#include <edgefuse/compile/run/runner.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kMostPlans = 128;
constexpr size_t kMostCapturesABucket = 10;

// Saved results usually recur at a few addresses, each of which is worth a capture of its own.
bool has_lasting_address(Source::Role role) {
  using enum Source::Role;
  return role == Closure || role == Constant || role == RandomCounter || role == Saved;
}

// A capture fixes every size, so there each varying tensor is padded to its capacity. Fused kernels
// read the true count from device memory and never touch the padding; library calls run over it.
// Without capture, sizes are exact, unless only the GPU knows them.
class ProgramRunner final : public Runner {
 public:
  ProgramRunner(Program program, Mode mode, bool reports_counts)
      : program_(std::move(program)),
        captures_(captures(mode) && program_.device.is_cuda()),
        pads_((captures(mode) || !program_.feeds.empty()) && program_.target.gpu &&
              !program_.domains.empty()),
        copies_saved_(pads_) {
    for (const Buffer& buffer : program_.buffers) {
      if (buffer.place == Buffer::Place::Source &&
          program_.sources[buffer.where].role != Source::Role::Fed)
        used_.push_back(static_cast<int>(buffer.where));
    }
    for (size_t step = 0; step < program_.steps.size(); ++step) {
      const std::vector<LibraryCall>& calls = program_.steps[step].calls;
      if (!calls.empty() && calls.front().op == &prim::kPlanWalks) continue;
      for (const Step::Counted& counted : program_.steps[step].counted) {
        counts_rows_itself_ = true;
        if (program_.target.gpu && (reports_counts || program_.has_results_over(counted.domain)))
          read_back_.push_back({step, counted});
      }
    }
  }

  const std::vector<Source>& sources() const override { return program_.sources; }
  const std::vector<int>& sources_used() const override { return used_; }
  const Program* program() const override { return &program_; }
  int64_t captures_made() const override { return captures_made_; }

  std::vector<Tensor> run(std::vector<Tensor> sources, Counts& counts) override {
    return run(std::move(sources), counts, 1);
  }

  // As one CUDA graph, unless the host has work between two runs: a feed's, or a copy of a view.
  std::vector<Tensor> repeat(const std::vector<Tensor>& sources, Counts& counts,
                             int64_t times) override {
    const bool reads_in_place = std::ranges::all_of(
        used_, [&](int source) { return is_readable_in_place(sources[source]); });
    return captures_ && reads_in_place && program_.feeds.empty()
               ? run(sources, counts, times)
               : Runner::repeat(sources, counts, times);
  }

  void describe(CompileReport& report) const override {
    for (const Step& step : program_.steps) report.kernels.push_back(step.name);
    report.ops += program_.ops;
    const MemoryPlan plan = latest_plan();
    for (const Buffer& buffer : program_.buffers) {
      if (buffer.place == Buffer::Place::Arena || buffer.place == Buffer::Place::Result)
        report.buffers.push_back(buffer.type.shape.at(plan.capacities));
    }
    report.arena_bytes += plan.arena_bytes;
    if (!report.dynamic_rows.empty()) return;
    for (size_t domain = 0; domain < latest_counts_.size(); ++domain) {
      if (buckets_.is_padded(domain))
        report.dynamic_rows.push_back({latest_counts_[domain], plan.capacities[domain]});
    }
  }

  std::string explain() const override { return detail::explain(program_, latest_plan()); }

 private:
  // A CUDA graph has its addresses built in, those of its results too.
  struct Capture {
    size_t first = 0;
    int64_t times = 1;
    std::vector<void*> addresses;
    std::function<void()> replay;
  };
  struct Bucket {
    MemoryPlan plan;
    RunningFeeds feeds;
    Executor* executor = nullptr;
    bool is_warm = false;
    std::list<Capture> captures;  // The latest used first.
  };

  std::vector<Tensor> run(std::vector<Tensor> sources, Counts& counts, int64_t times) {
    counts.resize(program_.domains.size());
    for (size_t domain = 0; domain < counts.size(); ++domain) {
      if (const Size& size = program_.domains[domain].size; !size.varies())
        counts[domain] = size.fixed();
    }
    Bucket& bucket = bucket_for(counts);
    const size_t first = early_stages_.begin(sources, counts, bucket.plan, memory_);
    stage(sources, counts, bucket.plan);
    bucket.feeds.supply(sources);
    for (const int source : program_.written_sources) sources[source].impl().storage->note_write();

    Counts covered = pads_ ? bucket.plan.capacities : counts;
    if (!pads_) set_bounds(program_, covered);
    // A bucket's first call is never captured: it lets libraries start up, which a capture may not
    // allow.
    const bool replays = captures_ && std::exchange(bucket.is_warm, true);
    const CallMemory::Results fresh{
        captures_
            ? CallMemory::Storages()
            : memory_.fresh_results(program_.feeds.empty() ? covered : bucket.plan.capacities)};
    const CallMemory::Results& results =
        captures_ ? memory_.lasting_results(bucket.plan.capacities) : fresh;
    locate(sources, results.storages, bucket.plan);
    const std::function<void(int)> run_feed = [&](int feed) {
      bucket.feeds.run(feed, sources, memory_);
    };
    const Frame frame{.addresses = addresses_,
                      .counts = covered,
                      .is_padded = pads_ || counts_rows_itself_,
                      .first = first,
                      .run_feed = &run_feed};
    if (replays) capture_for(bucket, frame, times)();
    for (int64_t time = 0; !replays && time < times; ++time) bucket.executor->run(frame);
    early_stages_.finish();

    if (!program_.target.gpu) counts = covered;
    read_back(counts);
    latest_counts_ = counts;
    return as_tensors(results, counts);
  }

  Bucket& bucket_for(const Counts& counts) {
    const Counts needed = buckets_.capacities(counts);
    const auto found = std::ranges::find_if(recent_, [&](const Bucket& bucket) {
      return buckets_.suits(bucket.plan.capacities, needed);
    });
    if (found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
      return recent_.front();
    }
    recent_.remove_if(
        [&](const Bucket& bucket) { return buckets_.suits(needed, bucket.plan.capacities); });
    if (recent_.size() == kMostPlans) recent_.pop_back();
    Executor& executor = executor_for(needed);
    return recent_.emplace_front(
        Bucket{plan_memory(program_, needed), {program_, needed}, &executor});
  }

  Executor& executor_for(const Counts& capacities) {
    for (const Size& rows : program_.indexed_rows) {
      if (rows.at(capacities) >= INT32_MAX)
        fail("a compiled function would index {} rows, with its padding; the limit is {}",
             rows.at(capacities), INT32_MAX - 1);
    }
    const auto fits = [&](const Size& extent) {
      return extent.at(capacities) <= loop::kMostNarrowIndex;
    };
    if (std::ranges::all_of(program_.extents, fits)) return executor_;
    if (!wide_executor_) wide_executor_.emplace(wide_program_ = widened(program_));
    return *wide_executor_;
  }

  void stage(std::vector<Tensor>& sources, const Counts& counts, const MemoryPlan& plan) {
    for (const Buffer& buffer : program_.buffers) {
      if (buffer.place != Buffer::Place::Source || !sources[buffer.where].defined()) continue;
      Tensor& source = sources[buffer.where];
      const Source::Role role = program_.sources[buffer.where].role;
      const bool moves =
          !has_lasting_address(role) || (copies_saved_ && role == Source::Role::Saved);
      const bool needs_room = buffer.type.shape.varies() && (pads_ || source.numel() == 0);
      if (needs_room || (captures_ && moves) || !is_readable_in_place(source))
        memory_.stage(buffer.where, source, buffer.bytes(plan.capacities));
    }
    memory_.set_counts(counts);
    memory_.flush();
  }

  void locate(const std::vector<Tensor>& sources, const CallMemory::Storages& results,
              const MemoryPlan& plan) {
    addresses_.resize(program_.buffers.size());
    for (size_t i = 0; i < addresses_.size(); ++i) {
      const Buffer& buffer = program_.buffers[i];
      switch (buffer.place) {
        case Buffer::Place::Source:
          addresses_[i] = address(sources[buffer.where]);
          break;
        case Buffer::Place::Result:
          addresses_[i] = results[buffer.where]->data();
          break;
        case Buffer::Place::Count:
          addresses_[i] = memory_.count(buffer.where);
          break;
        case Buffer::Place::Arena:
          addresses_[i] = memory_.arena()->data() + plan.offsets[i];
      }
    }
  }

  std::function<void()>& capture_for(Bucket& bucket, const Frame& frame, int64_t times) {
    std::list<Capture>& recent = bucket.captures;
    const auto found = std::ranges::find_if(recent, [&](const Capture& capture) {
      return capture.first == frame.first && capture.times == times &&
             capture.addresses == addresses_;
    });
    if (found != recent.end()) {
      recent.splice(recent.begin(), recent, found);
      return recent.front().replay;
    }
    if (recent.size() == kMostCapturesABucket) {
      recent.pop_back();
      copies_saved_ = true;
    }
    ++captures_made_;
    return recent
        .emplace_front(
            Capture{frame.first, times, addresses_, bucket.executor->capture(frame, times)})
        .replay;
  }

  // It waits for the GPU, unless the counts are those of the last call.
  void read_back(Counts& counts) {
    for (const auto& [step, counted] : read_back_) {
      const Counts known = std::exchange(latest_counts_, {});  // An error may end the wait.
      if (step < early_stages_.unchanged_steps() && !known.empty()) {
        counts[counted.domain] = known[counted.domain];
      } else {
        backend(program_.device)
            .download(&counts[counted.domain], addresses_[counted.buffer], sizeof(int64_t));
      }
      latest_counts_ = known;
    }
  }

  std::vector<Tensor> as_tensors(const CallMemory::Results& results, const Counts& counts) const {
    std::vector<Tensor> tensors;
    std::vector<CopyArgs> copies;
    tensors.reserve(results.storages.size());
    for (size_t i = 0; i < results.storages.size(); ++i) {
      TensorType type = program_.results[i];
      if (type.shape.varies()) type.shape.front() = type.shape.front().at(counts);
      const Tensor& result =
          tensors.emplace_back(results.are_lent ? view_of(results.storages[i], 0, std::move(type))
                                                : allocate(std::move(type)));
      if (!results.are_lent)
        copies.push_back({address(result), results.storages[i]->data(),
                          result.numel() * size_of(result.dtype())});
    }
    if (!copies.empty()) backend(program_.device).copy(copies);
    return tensors;
  }

  // A backward program may not have run yet.
  MemoryPlan latest_plan() const {
    return recent_.empty() ? plan_memory(program_, buckets_.capacities(expected_counts(program_)))
                           : recent_.front().plan;
  }

  Program program_;
  bool captures_, pads_;
  // Whether a forward pass's results lie at too many addresses to capture each.
  bool copies_saved_;
  bool counts_rows_itself_ = false;
  std::vector<int> used_;
  std::vector<std::pair<size_t, Step::Counted>> read_back_;  // With the step that counts each.
  Buckets buckets_{program_, pads_};
  CallMemory memory_{program_};
  EarlyStages early_stages_{program_};
  Executor executor_{program_};
  Program wide_program_;
  std::optional<Executor> wide_executor_;
  std::list<Bucket> recent_;  // The latest used first.
  std::vector<void*> addresses_;
  Counts latest_counts_;
  int64_t captures_made_ = 0;
};

}  // namespace

std::unique_ptr<Runner> program_runner(Program program, Mode mode, bool reports_counts) {
  return std::make_unique<ProgramRunner>(std::move(program), mode, reports_counts);
}

}  // namespace edgefuse::detail
