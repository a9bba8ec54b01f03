#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/network.h>

namespace edgefuse::detail {
namespace {

[[noreturn]] void unsupported() { fail("this build of edgefuse lacks libcurl and OpenSSL"); }

}  // namespace

bool has_network_support() { return false; }

std::string fetch(const std::string& /*url*/, int64_t /*most_bytes*/,
                  const OnProgress& /*on_progress*/, std::chrono::seconds /*timeout*/) {
  unsupported();
}

std::string sha256(std::string_view /*bytes*/) { unsupported(); }

}  // namespace edgefuse::detail
