#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

// What downloads need of libcurl and OpenSSL. A build without them links network_none.cpp.

namespace edgefuse::detail {

/// Whether this build can download. If not, the functions below throw.
bool has_network_support();

/// Is told the bytes received so far and the total, which is 0 while unknown. It must not throw.
using OnProgress = std::function<void(int64_t received, int64_t total)>;

/// The body at `url`, after any redirects. Gives up within seconds on a server that is silent.
std::string fetch(const std::string& url, int64_t most_bytes, const OnProgress& on_progress);

/// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

}  // namespace edgefuse::detail
