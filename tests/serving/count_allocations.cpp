// Stands in front of glibc's allocator, for the whole process.

#include "serving/count_allocations.h"

#include <cerrno>
#include <cstddef>

namespace {

thread_local int64_t count = 0;

}  // namespace

int64_t edgefuse::testing::allocations_so_far() { return count; }

#ifdef EDGEFUSE_SANITIZED
// A sanitizer has an allocator of its own, which calls this.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, size_t /*bytes*/) {
  ++count;
}
#else
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t elements, size_t bytes);
void* __libc_realloc(void* memory, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

void* malloc(size_t bytes) noexcept { return ++count, __libc_malloc(bytes); }
void* calloc(size_t elements, size_t bytes) noexcept {
  return ++count, __libc_calloc(elements, bytes);
}
void* realloc(void* memory, size_t bytes) noexcept {
  return ++count, __libc_realloc(memory, bytes);
}
void* memalign(size_t alignment, size_t bytes) noexcept {
  return ++count, __libc_memalign(alignment, bytes);
}
void* aligned_alloc(size_t alignment, size_t bytes) noexcept { return memalign(alignment, bytes); }

int posix_memalign(void** memory, size_t alignment, size_t bytes) noexcept {
  *memory = memalign(alignment, bytes);
  return *memory != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#endif
