#include <algorithm>
#include <utility>

#include <edgefuse/compile/program/modes.h>
#include <edgefuse/compile/program/padding.h>
#include <edgefuse/compile/program/plan_memory.h>
#include <edgefuse/compile/run/context.h>
#include <edgefuse/compile/run/step_label.h>
#include <edgefuse/core/kernels/backend.h>

namespace edgefuse::detail {
namespace {

// A capture writes its results to fixed addresses. With two, a caller can hold one call's results
// during the next, as `loss = step()` does.
constexpr int kLendingCaptures = 2;
constexpr size_t kMostCaptures = 8;
constexpr int64_t kCountSpacing = 2;  // Keeps each count on 16 bytes, like any other buffer.

// Saved results usually recur at a few addresses, each of which is worth a capture of its own.
bool has_lasting_address(Source::Role role) {
  using enum Source::Role;
  return role == Closure || role == Constant || role == RandomCounter || role == Saved;
}

}  // namespace

Context::Context(const Program& program, std::vector<int64_t> capacities, Mode mode)
    : program_(program),
      capacities_(std::move(capacities)),
      plan_(plan_memory(program, capacities_)),
      pads_((captures(mode) || !program.feeds.empty()) && program.for_gpu &&
            !program.symbols.empty()),
      captures_(captures(mode) && program.device.is_cuda()),
      copies_saved_(pads_),
      arena_(Storage::allocate(plan_.arena_bytes, program.device)),
      staged_(program.sources.size()),
      feeds_(program, capacities_),
      counts_on_device_(
          Storage::allocate(kCountSpacing * 8 * std::ssize(capacities_), program.device)) {}

std::vector<Tensor> Context::run(std::vector<Tensor> sources, const std::vector<int64_t>& counts) {
  stage(sources);
  supply_counts(sources, counts);
  feeds_.supply(sources);
  for (const int source : program_.written_sources) ++sources[source].impl().storage->version;
  // The first call is never captured: it lets libraries start up, which a capture may not allow.
  if (!captures_ || !std::exchange(warm_, true)) {
    const Storages results = allocate_results();
    launch_all(sources, results);
    return as_tensors(results);
  }
  Capture& capture = capture_for(sources);
  replay(capture);
  std::vector<Tensor> results = as_tensors(capture.results);
  if (capture.lends_results) return results;
  for (Tensor& result : results) result = result.clone();
  return results;
}

void Context::stage(std::vector<Tensor>& sources) {
  for (const Buffer& buffer : plan_.buffers) {
    if (buffer.place != Buffer::Place::Source || !sources[buffer.where].defined()) continue;
    Tensor& source = sources[buffer.where];
    const Source::Role role = program_.sources[buffer.where].role;
    const bool moves = !has_lasting_address(role) || (copies_saved_ && role == Source::Role::Saved);
    if (!((captures_ || pads_) && moves) && is_readable_in_place(source)) continue;
    std::shared_ptr<Storage>& room = staged_[buffer.where];
    if (!room) room = Storage::allocate(buffer.bytes(), program_.device);
    const Tensor copy = view_of(room, 0, type_of(source));
    copy_into(copy, source);
    source = copy;
  }
}

void Context::supply_counts(std::vector<Tensor>& sources, const std::vector<int64_t>& counts) {
  counts_ = counts;
  if (counts != uploaded_counts_) {
    std::vector<int64_t> spaced(kCountSpacing * counts.size());
    for (size_t i = 0; i < counts.size(); ++i) spaced[kCountSpacing * i] = counts[i];
    backend(program_.device).upload(counts_on_device_->data(), spaced.data(), spaced.size() * 8);
    uploaded_counts_ = counts;
  }
  for (int i = 0; i < std::ssize(counts); ++i) {
    sources[program_.symbols[i].source] =
        view_of(counts_on_device_, kCountSpacing * i, {{}, DType::Int64, program_.device});
  }
}

Context::Storages Context::allocate_results() const {
  Storages results;
  results.reserve(program_.results.size());
  const Sizes sizes =
      program_.feeds.empty() ? launch_sizes() : Sizes{program_.symbols, capacities_};
  for (const TensorType& type : program_.results)
    results.push_back(allocate(sizes(type)).impl().storage);
  return results;
}

std::vector<Tensor> Context::as_tensors(const Storages& results) {
  if (feeds_.size_a_result()) feeds_.read_counts(counts_);
  const Sizes exact{program_.symbols, counts_};
  std::vector<Tensor> tensors;
  tensors.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i)
    tensors.push_back(view_of(results[i], 0, exact(program_.results[i])));
  return tensors;
}

Context::Capture& Context::capture_for(const std::vector<Tensor>& sources) {
  std::vector<const void*> addresses;
  addresses.reserve(sources.size());
  for (const Tensor& source : sources)
    addresses.push_back(source.defined() ? address(source) : nullptr);
  const auto is_released = [](const std::shared_ptr<Storage>& result) {
    return result.use_count() == 1;
  };

  int busy = 0;
  auto chosen = recent_.end();
  for (auto capture = recent_.begin(); capture != recent_.end(); ++capture) {
    if (capture->addresses != addresses) continue;
    if (!std::ranges::all_of(capture->results, is_released)) {
      ++busy;
    } else if (chosen == recent_.end() || !chosen->lends_results) {
      chosen = capture;
    }
  }
  if (chosen != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, chosen);
    return recent_.front();
  }

  if (recent_.size() == kMostCaptures) {
    recent_.pop_back();
    copies_saved_ = true;
  }
  // With buckets to multiply them, one capture each is enough.
  Capture fresh{std::move(addresses), allocate_results(), !pads_ && busy < kLendingCaptures};
  const ProfileScope scope("capture");
  fresh.graph = capture(plan_, [&](const Step& step) { launch(step, sources, fresh.results); });
  ++captures_made_;
  return recent_.emplace_front(std::move(fresh));
}

void Context::replay(Capture& capture) const {
  Span span;
  if (profiling()) {
    if (!capture.labels) {
      GraphLabels labels{.step_of_node = capture.graph.step_of_node};
      for (const Step& step : program_.steps)
        labels.steps.push_back(label_of(program_, step, launch_sizes()));
      capture.labels = std::make_shared<GraphLabels>(std::move(labels));
    }
    span.begin({.name = "replay", .graph = capture.labels});
  }
  capture.graph.replay();
}

void Context::launch_all(const std::vector<Tensor>& sources, const Storages& results) {
  for (size_t i = 0; i < plan_.steps.size(); ++i) {
    Span span;
    if (profiling()) span.begin(label_of(program_, program_.steps[i], launch_sizes()));
    launch(plan_.steps[i], sources, results);
    if (!pads_ && plan_.steps[i].op == &ir::kFeed) feeds_.read_counts(counts_);
  }
}

void Context::launch(const Step& step, const std::vector<Tensor>& sources,
                     const Storages& results) const {
  // The storage of a buffer, and how many bytes into it the buffer begins.
  const auto locate = [&](int number) -> std::pair<const std::shared_ptr<Storage>&, int64_t> {
    const Buffer& buffer = plan_.buffers[number];
    if (buffer.place == Buffer::Place::Arena) return {arena_, buffer.where};
    if (buffer.place == Buffer::Place::Result) return {results[buffer.where], 0};
    const TensorImpl& source = sources[buffer.where].impl();
    return {source.storage, source.offset * size_of(source.type.dtype)};
  };
  const Sizes sizes = launch_sizes();
  if (step.kernel) {
    std::vector<void*> pointers;
    pointers.reserve(step.buffers.size());
    for (const int buffer : step.buffers) {
      const auto [storage, offset] = locate(buffer);
      pointers.push_back(storage->data() + offset);
    }
    Grid grid = step.grid;
    grid.rows = sizes(grid.rows);
    ++backend(program_.device).kernels;
    step.kernel->launch(pointers, grid);
    return;
  }
  if (step.op == &ir::kFeed) {
    feeds_.run(step.attributes.feed, sources);
    return;
  }
  if (step.op == &kPadRows && !pads_) return;
  Inputs operands;
  for (size_t i = 0; i < step.buffers.size(); ++i) {
    const auto [storage, offset] = locate(step.buffers[i]);
    operands.push_back(
        view_of(storage, offset / size_of(step.types[i].dtype), sizes(step.types[i])));
  }
  const Tensor out = operands.back();
  operands.pop_back();
  Attributes attributes = step.attributes;
  attributes.segments = sizes(attributes.segments);
  if (out.numel() > 0) step.op->run({*step.op, operands, attributes}, out);
}

}  // namespace edgefuse::detail
