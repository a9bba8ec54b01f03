#include <algorithm>
#include <cstring>

#include <edgefuse/compile/program/capacities.h>
#include <edgefuse/compile/run/capture.h>
#include <edgefuse/compile/serve/request_runner.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kMostBuckets = 32;
// Kernels write a result up to this size straight to the host, which saves a copy's launch.
constexpr int64_t kMostBytesWrittenToTheHost = int64_t{1} << 18;

class ThreadLimit {
 public:
  explicit ThreadLimit(int threads) { set_num_threads(threads); }
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit() { set_num_threads(previous_); }

 private:
  int previous_ = num_threads();
};

struct Leave {
  void operator()(GpuQueue* queue) const { queue->leave(); }
};

/// Sends this thread's work to `queue`, if there is one, while the result lives.
std::unique_ptr<GpuQueue, Leave> entered(GpuQueue* queue) {
  if (queue != nullptr) queue->enter();
  return std::unique_ptr<GpuQueue, Leave>(queue);
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): only a view that is writable is written.
void* memory_of(const ArrayView& view) { return const_cast<void*>(view.data); }

}  // namespace

RequestRunner::RequestRunner(std::shared_ptr<const ServedModel> served,
                             const ContextOptions& options)
    : served_(std::move(served)),
      options_(options),
      queue_(served_->program.device.is_cuda() ? GpuQueue::make(options.stream) : nullptr),
      fault_(queue_ ? queue_->allocate_pinned(sizeof(Fault)) : nullptr),
      executor_(served_->program, reinterpret_cast<Fault*>(fault_.get())),
      host_executor_(served_->on_the_host),
      graphs_(*served_),
      contents_(served_->slots.size()) {
  if (options.threads < 1)
    fail("a Predictor's context needs at least 1 thread, not {}", options.threads);
}

RequestRunner::~RequestRunner() {
  try {
    wait();
  } catch (const Error& error) {
    warn(error.what());
  }
}

void RequestRunner::wait() {
  if (!std::exchange(in_flight_, false)) return;
  queue_->wait();
  scratch_.clear();
  throw_if_faulted(*reinterpret_cast<Fault*>(fault_.get()));
}

void RequestRunner::run(const Request& request, const ArrayView& out) {
  const CallersArrays arrays{&request.x, &request.edge_weight, &request.edge_attr, &out};
  served_->check_unchanged();
  check_request(*served_, request, arrays);
  if (request.x.rows == 0) return;
  const ThreadLimit limit(options_.threads);
  wait();  // The last request may still be reading the slots.

  const auto is_copied = [&](const ArrayView* view) {
    return view->rows > 0 && !is_used_in_place(*view);
  };
  counts_ = graphs_.begin(request.x.rows, fetched(request.sources, 0), fetched(request.targets, 1));
  // The caller's arrays for no edges may be null, and kernels may read a first row.
  const bool lacks_arrays = request.sources.rows == 0 && (served_->slots[kEdgeWeightSlot].is_read ||
                                                          served_->slots[kEdgeAttrSlot].is_read);
  if (lacks_arrays || !served_->holds_for(counts_)) return run_eagerly(arrays);
  Bucket& bucket = bucket_for(std::ranges::any_of(arrays, is_copied));
  build_graphs(bucket);

  const auto scope = entered(queue_.get());
  in_flight_ = queue_ != nullptr;

  place_arrays(bucket, arrays);
  const auto is_on_the_gpu = [](const ArrayView* view) {
    return view->rows > 0 && view->device.is_cuda();
  };
  if (served_->program.target.gpu && std::ranges::none_of(arrays, is_on_the_gpu)) {
    replay(bucket);
  } else {
    launch(bucket, counts_, /*padded=*/false);
  }
  deliver(bucket, out);
}

ArrayView RequestRunner::fetched(const ArrayView& endpoints, size_t which) {
  if (!endpoints.device.is_cuda() || endpoints.rows == 0) return endpoints;
  std::vector<std::byte>& room = fetched_[which];
  const size_t bytes = ((endpoints.rows - 1) * endpoints.row_stride + 1) * size_of(endpoints.dtype);
  if (room.size() < bytes) room.resize(std::max(bytes, 2 * room.size()));
  queue_->copy(room.data(), endpoints.data, bytes);
  queue_->wait();
  ArrayView on_host = endpoints;
  on_host.data = room.data();
  return on_host;
}

bool RequestRunner::is_used_in_place(const ArrayView& view) const {
  return view.device.is_cuda() == served_->program.target.gpu && is_aligned_for_kernels(view.data);
}

void RequestRunner::build_graphs(const Bucket& bucket) {
  graphs_.fill(bucket);
  const Program& program = served_->program;
  for (size_t count = 0; count < program.counts.size(); ++count)
    *bucket.on_host<int64_t>(served_->count_slots[count]) = program.counts[count].at(counts_);
  set_bounds(program.target.gpu ? served_->on_the_host : program, counts_);
  host_executor_.run({.addresses = bucket.host_addresses, .counts = counts_});
}

Bucket& RequestRunner::bucket_for(bool copies) {
  capacities_ = counts_;
  for (int64_t& capacity : capacities_) capacity = capacity_for(capacity);
  set_bounds(served_->program.target.gpu ? served_->on_the_host : served_->program, capacities_);
  if (std::ranges::max(capacities_) >= INT32_MAX)
    fail("with its self loops and padding the graph has {} edges; the limit is {}",
         std::ranges::max(capacities_), INT32_MAX - 1);
  // The CPU launches exact sizes, so there one bucket grows to serve all.
  if (!served_->program.target.gpu && !recent_.empty()) {
    std::ranges::transform(capacities_, recent_.front().plan.capacities, capacities_.begin(),
                           std::ranges::max);
    copies = copies || recent_.front().holds_copies;
  }
  const auto found = std::ranges::find_if(recent_, [&](const Bucket& bucket) {
    return bucket.plan.capacities == capacities_ && bucket.holds_copies == copies;
  });
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
    return recent_.front();
  }
  if (recent_.size() == (served_->program.target.gpu ? kMostBuckets : 1)) recent_.pop_back();
  return recent_.emplace_front(*served_, capacities_, copies, queue_.get());
}

void RequestRunner::place_arrays(Bucket& bucket, const CallersArrays& arrays) {
  for (int slot = kCallersSlots; slot < std::ssize(contents_); ++slot) {
    const auto& [type, is_read] = served_->slots[slot];
    const int64_t elements = type.shape.rows().at(counts_) * type.shape.width();
    contents_[slot] = std::span(bucket.on_host(slot), is_read ? elements * size_of(type.dtype) : 0);
  }
  for (size_t buffer = 0; buffer < bucket.addresses.size(); ++buffer) {
    const int slot = served_->slot_of[buffer];
    if (slot < 0 || slot >= kCallersSlots) continue;
    const ArrayView& view = *arrays[slot];
    void*& place = bucket.addresses[buffer];
    place = is_used_in_place(view) ? memory_of(view) : bucket.on_device(slot);
    contents_[slot] = {};
    if (place == view.data) continue;
    if (slot == kResultSlot) {
      const bool is_small = served_->program.buffers[buffer].bytes(bucket.plan.capacities) <=
                            kMostBytesWrittenToTheHost;
      if (!view.device.is_cuda() && (is_small || !queue_)) place = bucket.reachable(slot);
    } else if (view.device.is_cuda()) {
      queue_->copy(place, view.data, bytes_of(view));
    } else {
      contents_[slot] = std::span(static_cast<const std::byte*>(view.data), bytes_of(view));
    }
  }
  bucket.send(contents_);
}

void RequestRunner::launch(Bucket& bucket, Counts& counts, bool padded) {
  std::optional<RetainAllocations> retain;
  if (queue_) retain.emplace(scratch_);
  executor_.run(
      {.addresses = bucket.addresses, .counts = counts, .plan = &bucket.plan, .is_padded = padded});
}

void RequestRunner::replay(Bucket& bucket) {
  if (bucket.replay) return bucket.replay();
  // The first run is never captured: it lets libraries start up, which a capture may not allow.
  launch(bucket, capacities_, /*padded=*/true);
  if (queue_)
    bucket.replay = executor_.capture({.addresses = bucket.addresses,
                                       .counts = capacities_,
                                       .plan = &bucket.plan,
                                       .is_padded = true});
}

void RequestRunner::deliver(const Bucket& bucket, const ArrayView& out) {
  const void* result =
      bucket.addresses[std::ranges::find(served_->slot_of, kResultSlot) - served_->slot_of.begin()];
  const bool lies_in_a_slot_on_the_host = result == bucket.reachable(kResultSlot);
  if (result != out.data && !lies_in_a_slot_on_the_host)
    queue_->copy(memory_of(out), result, bytes_of(out));
  const auto is_a_check = [](const Step& step) {
    return !step.calls.empty() && step.calls[0].op == &prim::kCheck;
  };
  if (!out.device.is_cuda() || !options_.stream ||
      std::ranges::any_of(served_->program.steps, is_a_check))
    wait();
  if (lies_in_a_slot_on_the_host) std::memcpy(memory_of(out), result, bytes_of(out));
}

void RequestRunner::run_eagerly(const CallersArrays& arrays) {
  if (queue_) queue_->wait();
  const Device device = served_->program.device;
  const auto borrowed = [&](int slot) {
    TensorType type = served_->slots[slot].type;
    if (type.shape.width() == 0) return Tensor();
    type.shape.front() = arrays[slot]->rows;
    type.device = arrays[slot]->device;
    const auto storage = std::make_shared<Storage>();
    storage->point_at(memory_of(*arrays[slot]));
    return view_of(storage, 0, type);
  };
  const auto input = [&](int slot) {
    return borrowed(slot).defined() ? borrowed(slot).to(device).clone() : Tensor();
  };
  const NoGrad no_grad;
  const Tensor out = borrowed(kResultSlot);
  const Tensor result = served_->model(input(kFeaturesSlot), graphs_.graph().to(device),
                                       input(kEdgeWeightSlot), input(kEdgeAttrSlot));
  out.assign(result.reshape(out.shape()).to(out.device()));
  device.synchronize();
}

}  // namespace edgefuse::detail
