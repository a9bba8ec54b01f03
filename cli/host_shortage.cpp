#include "host_shortage.h"

#include <cstdlib>

void* operator new(size_t bytes) {
  if (void* memory = std::malloc(bytes == 0 ? 1 : bytes)) return memory;
  throw edgefuse::cli::HostShortage(bytes);
}

void operator delete(void* memory) noexcept { std::free(memory); }

void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
