#pragma once

#include <cstdint>
#include <string>

namespace edgefuse::detail {

/// What a kernel leaves behind when a `require` fails. The first fault stands until it is thrown.
struct Fault {
  int message = 0;  ///< 0 for none.
  int64_t position = 0;
  double value = 0;
};

/// A number, never 0, by which a kernel can name `message`.
int intern_fault_message(const std::string& message);

/// How many have been thrown. Work that was queued before the latest may have been its cause.
uint64_t faults_thrown();

/// If a fault stands, clears it and throws it as an Error.
void throw_if_faulted(Fault& fault);

}  // namespace edgefuse::detail
