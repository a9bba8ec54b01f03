#include "compile/cuda_on_host.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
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
    view_ = {{0}, {number}, shuffle, barrier};
    for (Fiber& fiber : fibers_) {
      fiber.state = State::Ready;
      getcontext(&fiber.context);
      fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
      fiber.context.uc_link = &scheduler_;
      makecontext(&fiber.context, start, 0);
    }
    for (bool progress = true; progress;) {
      progress = false;
      for (view_.thread.x = 0; view_.thread.x < kBlockThreads; ++view_.thread.x) {
        if (current().state != State::Ready) continue;
        swapcontext(&scheduler_, &current().context);
        progress = true;
      }
    }
    if (count(State::Done) != kBlockThreads) fail("the threads of block {} deadlocked", number);
  }

 private:
  enum class State : uint8_t { Ready, AtShuffle, AtBarrier, Done };

  struct Fiber {
    ucontext_t context{};
    std::vector<char> stack = std::vector<char>(size_t{1} << 17);
    State state = State::Ready;
    unsigned mask = 0;
    int distance = 0;
    uint64_t sent = 0;
    uint64_t received = 0;
  };

  Fiber& current() { return fibers_[view_.thread.x]; }
  int64_t count(State state) const { return std::ranges::count(fibers_, state, &Fiber::state); }

  static void start() {
    instance().kernel_(&instance().view_);
    instance().current().state = State::Done;
  }

  uint64_t yield() {
    Fiber& self = current();
    swapcontext(&self.context, &scheduler_);
    return self.received;
  }

  static unsigned long long shuffle(unsigned mask, unsigned long long bits, int distance) {
    Block& block = instance();
    Fiber& self = block.current();
    self.state = State::AtShuffle;
    self.mask = mask;
    self.distance = distance;
    self.sent = bits;
    Fiber* warp = &block.fibers_[block.view_.thread.x & ~31U];
    unsigned arrived = 0;
    for (int lane = 0; lane < 32; ++lane) {
      const Fiber& other = warp[lane];
      const bool partner_takes_part = (mask >> (lane ^ distance) & 1U) != 0;
      if (other.state == State::AtShuffle && other.mask == mask && other.distance == distance &&
          partner_takes_part) {
        arrived |= 1U << lane;
      }
    }
    for (int lane = 0; lane < 32 && arrived == mask; ++lane) {
      if ((mask >> lane & 1U) == 0) continue;
      warp[lane].received = warp[lane ^ distance].sent;
      warp[lane].state = State::Ready;
    }
    return block.yield();
  }

  static bool barrier(bool vote) {
    Block& block = instance();
    block.current().state = State::AtBarrier;
    block.any_vote_ = block.any_vote_ || vote;
    if (++block.at_barrier_ == kBlockThreads) {
      for (Fiber& fiber : block.fibers_) {
        fiber.received = block.any_vote_ ? 1 : 0;
        fiber.state = State::Ready;
      }
      block.at_barrier_ = 0;
      block.any_vote_ = false;
    }
    return block.yield() != 0;
  }

  std::array<Fiber, kBlockThreads> fibers_;
  ucontext_t scheduler_{};
  ShimThread view_{};
  std::function<void(const ShimThread*)> kernel_;
  int at_barrier_ = 0;
  bool any_vote_ = false;
};

std::string with_shim(const detail::KernelSource& source) {
  const std::string_view signature =
      std::string_view(source.text).substr(source.text.find("__global__"));
  std::string arguments;
  int count = 0;
  for (size_t at = 0; (at = signature.find("__restrict__", at + 1)) != std::string_view::npos;) {
    arguments += fmt::format("AnyPointer{{buffers[{}]}}, ", count++);
  }
  return fmt::format(R"(#define EDGEFUSE_SHIM_KERNEL
{}
{}
struct AnyPointer {{
  void* address;
  template <class T> operator T*() const {{ return static_cast<T*>(address); }}
}};
extern "C" void run_thread(const ShimThread* thread, void* const* buffers, Long rows, Long row_blocks) {{
  shim = thread;
  {}({}rows, row_blocks);
}}
)",
                     kCudaShim, source.text, source.name, arguments);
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
  return {.gpu = true, .resident_threads = 4096, .build = [](const detail::KernelSource& source) {
            return std::make_shared<ShimKernel>(source);
          }};
}

}  // namespace edgefuse::testing
