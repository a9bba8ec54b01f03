#include <algorithm>
#include <utility>

#include <edgefuse/compile/run/capture.h>
#include <edgefuse/compile/run/context.h>
#include <edgefuse/core/backend.h>

namespace edgefuse::detail {
namespace {

// Two let a caller hold one call's results through the next, as `loss = step()` does.
constexpr int kLendingCaptures = 2;
constexpr size_t kMostCaptures = 8;

// Fused kernels index densely, and load 16 bytes at a time.
bool is_readable_in_place(const Tensor& tensor) {
  return is_contiguous(tensor) && reinterpret_cast<uintptr_t>(address(tensor)) % 16 == 0;
}

bool moves_between_calls(Source::Role role) {
  return role == Source::Role::Passed || role == Source::Role::Gradient ||
         role == Source::Role::Seed;
}

}  // namespace

std::vector<int> sources_used(const Program& program) {
  std::vector<int> used;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.place == Buffer::Place::Source) used.push_back(static_cast<int>(buffer.where));
  }
  return used;
}

Context::Context(std::shared_ptr<const Program> program, Mode mode)
    : program_(std::move(program)),
      captures_(mode == Mode::Captured && program_->device.is_cuda()),
      arena_(Storage::allocate(program_->arena_bytes, program_->device)),
      staged_(program_->sources.size()) {}

std::vector<Tensor> Context::run(std::vector<Tensor> sources) {
  stage(sources);
  for (const int source : program_->written_sources) ++sources[source].impl().storage->version;
  // The first call is never captured: it lets libraries start up, which a capture may not allow.
  if (!captures_ || !std::exchange(warm_, true)) {
    const Storages results = allocate_results();
    for (const Step& step : program_->steps) launch(step, sources, results);
    return as_tensors(results);
  }
  const Capture& capture = capture_for(sources);
  capture.replay();
  std::vector<Tensor> results = as_tensors(capture.results);
  if (capture.lends_results) return results;
  for (Tensor& result : results) result = result.clone();
  return results;
}

void Context::stage(std::vector<Tensor>& sources) {
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i].defined()) continue;
    const bool needs_one_address = captures_ && moves_between_calls(program_->sources[i].role);
    if (!needs_one_address && is_readable_in_place(sources[i])) continue;
    if (!staged_[i].defined()) staged_[i] = allocate(type_of(sources[i]));
    copy_into(staged_[i], sources[i]);
    sources[i] = staged_[i];
  }
}

Context::Storages Context::allocate_results() const {
  Storages results;
  results.reserve(program_->results.size());
  for (const TensorType& type : program_->results) results.push_back(allocate(type).impl().storage);
  return results;
}

std::vector<Tensor> Context::as_tensors(const Storages& results) const {
  std::vector<Tensor> tensors;
  tensors.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i)
    tensors.push_back(view_of(results[i], 0, program_->results[i]));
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

  if (recent_.size() == kMostCaptures) recent_.pop_back();
  Capture fresh{std::move(addresses), allocate_results(), busy < kLendingCaptures, {}};
  fresh.replay =
      capture(*program_, [&](const Step& step) { launch(step, sources, fresh.results); });
  ++captures_made_;
  return recent_.emplace_front(std::move(fresh));
}

void Context::launch(const Step& step, const std::vector<Tensor>& sources,
                     const Storages& results) const {
  // The storage of a buffer, and how many bytes into it the buffer begins.
  const auto locate = [&](int number) -> std::pair<const std::shared_ptr<Storage>&, int64_t> {
    const Buffer& buffer = program_->buffers[number];
    if (buffer.place == Buffer::Place::Arena) return {arena_, buffer.where};
    if (buffer.place == Buffer::Place::Result) return {results[buffer.where], 0};
    const TensorImpl& source = sources[buffer.where].impl();
    return {source.storage, source.offset * size_of(source.type.dtype)};
  };
  if (step.kernel) {
    std::vector<void*> pointers;
    pointers.reserve(step.buffers.size());
    for (const int buffer : step.buffers) {
      const auto [storage, offset] = locate(buffer);
      pointers.push_back(storage->data() + offset);
    }
    ++backend(program_->device).kernels;
    step.kernel->launch(pointers, step.grid);
    return;
  }
  Inputs operands;
  for (size_t i = 0; i < step.buffers.size(); ++i) {
    const auto [storage, offset] = locate(step.buffers[i]);
    operands.push_back(view_of(storage, offset / size_of(step.types[i].dtype), step.types[i]));
  }
  const Tensor out = operands.back();
  operands.pop_back();
  step.op->run({*step.op, operands, step.attributes}, out);
}

}  // namespace edgefuse::detail
