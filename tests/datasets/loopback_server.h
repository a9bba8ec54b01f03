#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

namespace edgefuse::testing {

/// An HTTP server on a free port of 127.0.0.1, for as long as it lives.
class LoopbackServer {
 public:
  /// From a request's path to the whole response, which need not be well formed.
  using Respond = std::function<std::string(const std::string& path)>;

  explicit LoopbackServer(Respond respond);
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;
  ~LoopbackServer();

  const std::string& url() const { return url_; }
  int requests() const { return requests_; }

  static std::string ok(const std::string& body);

 private:
  void serve();

  Respond respond_;
  int listener_;
  std::string url_;
  std::atomic<int> requests_ = 0;
  std::thread thread_;
};

}  // namespace edgefuse::testing
