#include "compile/cuda_on_host.h"

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <cstdlib>
#include <span>
#include <utility>

#include <embedded/cuda_shim.h>
#include <fmt/format.h>
#include <ucontext.h>

#include <edgefuse/compile/jit/host_compiler.h>
#include <edgefuse/core/fail.h>

#include "compile/cuda_shim.h"

namespace edgefuse::testing {
namespace {

using detail::kBlockThreads;
using Entry = void (*)(const ShimThread*, void* const*, long long, long long);

// Runs one block. A thread goes on until it must wait for others, and the last to arrive releases
// them. So a missing barrier reads stale data, and a mismatched one is caught as a deadlock.
class Block {
 public:
  static Block& instance() {
    static Block block;
    return block;
  }

  void run(unsigned number, std::function<void(const ShimThread*)> kernel) {
    kernel_ = std::move(kernel);
    at_barrier_ = 0;  // The last block may have deadlocked.
    view_ = {{0}, {number}, shuffle, any, barrier, mma};
    for (view_.thread.x = 0; view_.thread.x < kBlockThreads; ++view_.thread.x) {
      if (current().next == nullptr) create_fiber();
      current().state = State::Ready;
      current().next = &current().beginning;
    }
    for (bool progress = true; progress;) {
      progress = false;
      for (view_.thread.x = 0; view_.thread.x < kBlockThreads; ++view_.thread.x) {
        if (current().state != State::Ready) continue;
        switch_to(*current().next, scheduler_);
        progress = true;
      }
    }
    if (count(State::Done) != kBlockThreads) fail("the threads of block {} deadlocked", number);
  }

 private:
  enum class State : uint8_t { Ready, AtShuffle, AtVote, AtMma, AtBarrier, Done };

  using Place = std::jmp_buf;

  struct Fiber {
    Place beginning{}, waiting{};
    Place* next = nullptr;
    std::vector<char> stack = std::vector<char>(size_t{1} << 17);
    State state = State::Ready;
    unsigned lane = 0;
    uint64_t sent = 0;
    uint64_t received = 0;
    float* c = nullptr;
    const unsigned *a = nullptr, *b = nullptr;
  };

  Fiber& current() { return fibers_[view_.thread.x]; }
  int64_t count(State state) const { return std::ranges::count(fibers_, state, &Fiber::state); }

  // swapcontext() would make a system call each time, and those would take most of a test's time.
  static void switch_to(Place& there, Place& here) {
    if (_setjmp(here) == 0) _longjmp(there, 1);
  }

  void create_fiber() {
    ucontext_t context{};
    getcontext(&context);
    context.uc_stack = {current().stack.data(), 0, current().stack.size()};
    makecontext(&context, start, 0);
    if (_setjmp(scheduler_) == 0) setcontext(&context);
  }

  // It never returns, so each block can begin in this frame.
  static void start() {
    if (_setjmp(instance().current().beginning) != 0) {
      instance().kernel_(&instance().view_);
      instance().current().state = State::Done;
    }
    _longjmp(instance().scheduler_, 1);
  }

  uint64_t yield() {
    Fiber& self = current();
    self.next = &self.waiting;
    switch_to(scheduler_, self.waiting);
    return self.received;
  }

  // Once the whole warp has arrived, each fiber receives what `exchange` gives it.
  template <class Exchange>
  uint64_t meet_the_warp(State at, uint64_t sent, const Exchange& exchange) {
    current().state = at;
    current().sent = sent;
    const std::span warp = std::span(fibers_).subspan(view_.thread.x & ~31U, 32);
    if (std::ranges::count(warp, at, &Fiber::state) == 32) {
      for (Fiber& fiber : warp) {
        fiber.received = exchange(fiber, warp);
        fiber.state = State::Ready;
      }
    }
    return yield();
  }

  static unsigned long long shuffle(unsigned long long bits, unsigned lane) {
    instance().current().lane = lane;
    return instance().meet_the_warp(State::AtShuffle, bits, [](const Fiber& fiber, auto warp) {
      return warp[fiber.lane].sent;
    });
  }

  static bool any(bool vote) {
    return instance().meet_the_warp(State::AtVote, vote ? 1 : 0, [](const Fiber&, auto warp) {
      return std::ranges::count(warp, 1U, &Fiber::sent);
    }) != 0;
  }

  // With the fragments of the PTX manual: lane 4 g + t has a's rows g and g + 8 and b's column g,
  // for the terms t and t + 4, or for those pairs of terms. It gets the columns 2 t and 2 t + 1.
  static void mma(bool bf16, float* c, const unsigned* a, const unsigned* b) {
    Fiber& self = instance().current();
    std::tie(self.c, self.a, self.b) = std::tuple(c, a, b);
    const auto product = [bf16](unsigned x, unsigned y) {
      const auto value = [](unsigned bits) { return double{std::bit_cast<float>(bits)}; };
      if (!bf16) return value(x & 0xffffe000) * value(y & 0xffffe000);
      return value(x << 16) * value(y << 16) + value(x & 0xffff0000) * value(y & 0xffff0000);
    };
    instance().meet_the_warp(State::AtMma, 0, [&](const Fiber& fiber, auto warp) {
      const auto lane = static_cast<size_t>(&fiber - warp.data());
      for (size_t i = 0; i < 4; ++i) {
        double sum = fiber.c[i];
        for (size_t k = 0; k < 8; ++k)
          sum += product(warp[lane / 4 * 4 + k % 4].a[k / 4 * 2 + i / 2],
                         warp[(lane % 4 * 2 + i % 2) * 4 + k % 4].b[k / 4]);
        fiber.c[i] = static_cast<float>(sum);
      }
      return uint64_t{0};
    });
  }

  static void barrier() {
    Block& block = instance();
    block.current().state = State::AtBarrier;
    if (++block.at_barrier_ == kBlockThreads) {
      for (Fiber& fiber : block.fibers_) fiber.state = State::Ready;
      block.at_barrier_ = 0;
    }
    block.yield();
  }

  std::array<Fiber, kBlockThreads> fibers_;
  Place scheduler_{};
  ShimThread view_{};
  std::function<void(const ShimThread*)> kernel_;
  int at_barrier_ = 0;
};

std::string with_shim(const detail::KernelSource& source) {
  const size_t entry = source.text.find("__global__");
  const std::string signature = source.text.substr(entry, source.text.find('{', entry) - entry);
  const std::string list = signature.substr(signature.rfind('('));
  const auto parameters = std::ranges::count(list, ',') - 1;
  std::string arguments;
  for (int64_t i = 0; i < parameters; ++i) {
    arguments += fmt::format("AnyPointer{{buffers[{}]}}, ", i);
  }
  return fmt::format(R"(#define EDGEFUSE_SHIM_KERNEL
#define EDGEFUSE_SHARED_BYTES {}
{}
{}
struct AnyPointer {{
  void* address;
  template <class T> operator T*() const {{ return static_cast<T*>(address); }}
  operator Long() const {{ return reinterpret_cast<Long>(address); }}
}};
extern "C" void run_thread(const ShimThread* thread, void* const* buffers, Long rows, Long row_blocks) {{
  shim = thread;
  {}({}rows, row_blocks);
}}
)",
                     source.shared_bytes, kCudaShim, source.text, source.name, arguments);
}

class ShimKernel final : public detail::Kernel {
 public:
  // A misaligned vector load would fault on a GPU, so here it traps.
  explicit ShimKernel(const detail::KernelSource& source)
      : code_(detail::load_host_function(
            with_shim(source), "run_thread",
            {"-O0", "-nostdlib", "-fvisibility-inlines-hidden", "-fsanitize=alignment",
             "-fsanitize-undefined-trap-on-error"})) {}

  void launch(std::span<void* const> buffers, const detail::Grid& grid) const override {
    const auto run_thread = reinterpret_cast<Entry>(code_.get());
    for (unsigned block = 0; block < grid.blocks(); ++block) {
      Block::instance().run(block, [&](const ShimThread* thread) {
        run_thread(thread, buffers.data(), grid.rows, grid.row_blocks());
      });
    }
  }

 private:
  std::shared_ptr<void> code_;
};

}  // namespace

detail::Target cuda_on_host() {
  return {.gpu = true,
          .resident_threads = 4096,
          .cache_bytes = 1 << 16,
          .overlaps_launches = true,
          .tensor_cores = detail::tensor_cores_of(90, 2, 227 << 10),
          .build = [](const detail::KernelSource& source) {
            return std::make_shared<ShimKernel>(source);
          }};
}

}  // namespace edgefuse::testing
