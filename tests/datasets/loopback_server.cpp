#include "datasets/loopback_server.h"

#include <stdexcept>
#include <utility>

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

namespace edgefuse::testing {
namespace {

/// The second word of "GET /path HTTP/1.1".
std::string read_path(int connection) {
  std::string request;
  char letter = 0;
  while (!request.ends_with("\r\n\r\n") && recv(connection, &letter, 1, 0) == 1) request += letter;
  const size_t begin = request.find(' ') + 1;
  return request.substr(begin, request.find(' ', begin) - begin);
}

}  // namespace

LoopbackServer::LoopbackServer(Respond respond)
    : respond_(std::move(respond)), listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener_, generic, size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
      getsockname(listener_, generic, &size) != 0) {
    close(listener_);
    throw std::runtime_error("cannot listen on the loopback interface");
  }
  url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  thread_ = std::thread([this] { serve(); });
}

LoopbackServer::~LoopbackServer() {
  shutdown(listener_, SHUT_RDWR);  // Makes accept() fail, which ends the thread.
  thread_.join();
  close(listener_);
}

std::string LoopbackServer::ok(const std::string& body) {
  return "HTTP/1.0 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

void LoopbackServer::serve() {
  while (true) {
    const int connection = accept(listener_, nullptr, nullptr);
    if (connection < 0) return;
    ++requests_;
    const std::string response = respond_(read_path(connection));
    send(connection, response.data(), response.size(), MSG_NOSIGNAL);
    close(connection);
  }
}

}  // namespace edgefuse::testing
