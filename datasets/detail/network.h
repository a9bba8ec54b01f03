#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <edgefuse/core/error.h>

// What downloads need of libcurl and OpenSSL. A build without them links network_none.cpp.

namespace edgefuse::detail {

/// Whether this build can download. If not, the functions below throw.
bool has_network_support();

/// Is told the bytes received so far and the total, which is 0 while unknown. It must not throw.
using OnProgress = std::function<void(int64_t received, int64_t total)>;

/// A failure that may pass if the request is made again: a busy server, or a cut transfer.
class TransientError : public Error {
 public:
  explicit TransientError(const std::string& message, std::chrono::seconds asked_wait = {})
      : Error(message), retry_after(asked_wait) {}

  std::chrono::seconds retry_after;  ///< What the server asked for, or 0.
};

/// The body at `url`, after any redirects. Gives up after `timeout` without a connection, which
/// includes DNS and TLS, or twice that without data.
std::string fetch(const std::string& url, int64_t most_bytes, const OnProgress& on_progress,
                  std::chrono::seconds timeout = std::chrono::seconds(30));

/// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

}  // namespace edgefuse::detail
