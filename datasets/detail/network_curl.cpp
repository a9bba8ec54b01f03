#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <curl/curl.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/network.h>

namespace edgefuse::detail {
namespace {

// libcurl takes its numbers as long.
constexpr long kMostRedirects = 5;

struct Transfer {
  std::string body;
  size_t most_bytes;
  const OnProgress* on_progress;
  bool too_large = false;
};

size_t receive(char* bytes, size_t /*one*/, size_t count, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  transfer.too_large = transfer.body.size() + count > transfer.most_bytes;
  if (transfer.too_large) return 0;
  transfer.body.append(bytes, count);
  return count;
}

int report(void* context, curl_off_t total, curl_off_t received, curl_off_t /*to_send*/,
           curl_off_t /*sent*/) {
  (*static_cast<Transfer*>(context)->on_progress)(received, total);
  return 0;
}

// A host that cannot be found or reached is not asked again: the machine is likely to be offline.
bool is_transient(CURLcode result, long status) {
  constexpr std::array kBusy{408L, 429L, 500L, 502L, 503L, 504L};
  constexpr std::array kCut{CURLE_PARTIAL_FILE, CURLE_GOT_NOTHING,       CURLE_RECV_ERROR,
                            CURLE_SEND_ERROR,   CURLE_SSL_CONNECT_ERROR, CURLE_HTTP2,
                            CURLE_HTTP2_STREAM};
  if (result == CURLE_HTTP_RETURNED_ERROR) return std::ranges::count(kBusy, status) > 0;
  return std::ranges::count(kCut, result) > 0;
}

}  // namespace

bool has_network_support() { return true; }

std::string fetch(const std::string& url, int64_t most_bytes, const OnProgress& on_progress,
                  std::chrono::seconds timeout) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  Transfer transfer{.most_bytes = static_cast<size_t>(most_bytes), .on_progress = &on_progress};
  std::array<char, CURL_ERROR_SIZE> reason{};
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  if (started != CURLE_OK || !curl) fail("libcurl could not start");

  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_USERAGENT, "edgefuse");
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_MAXREDIRS, kMostRedirects);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, long{timeout.count()});
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, long{2 * timeout.count()});
#if CURL_AT_LEAST_VERSION(7, 87, 0)
  // After a timeout, do not wait for a name server that never answers.
  curl_easy_setopt(curl.get(), CURLOPT_QUICK_EXIT, 1L);
#endif
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl.get(), CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl.get(), CURLOPT_XFERINFOFUNCTION, report);
  curl_easy_setopt(curl.get(), CURLOPT_XFERINFODATA, &transfer);

  const CURLcode result = curl_easy_perform(curl.get());
  if (transfer.too_large) fail("the server sent more than the limit of {} bytes", most_bytes);
  if (result == CURLE_OK) return std::move(transfer.body);
  const std::string message = reason.front() == '\0' ? curl_easy_strerror(result) : reason.data();
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  if (!is_transient(result, status)) fail("{}", message);
  curl_off_t retry_after = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RETRY_AFTER, &retry_after);
  throw TransientError(message, std::chrono::seconds(retry_after));
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    fail("OpenSSL could not compute a SHA-256");
  }
  std::string hex;
  for (const unsigned byte : digest) hex += fmt::format("{:02x}", byte);
  return hex;
}

}  // namespace edgefuse::detail
