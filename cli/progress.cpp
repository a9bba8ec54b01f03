#include "progress.h"

#include <cstdio>

#include <unistd.h>

#include <edgefuse/core/environment.h>

namespace edgefuse::cli {
namespace {

constexpr const char* kEraseLine = "\r\033[K";
constexpr double kTerminalSeconds = 0.1;
constexpr double kLogSeconds = 3;

}  // namespace

Progress::Progress(const std::string& first_status)
    : on_terminal_(isatty(STDERR_FILENO) != 0 && detail::environment("TERM") != "dumb") {
  show(first_status);
}

Progress::~Progress() {
  if (on_terminal_) std::fputs(kEraseLine, stderr);
}

void Progress::update(const std::string& status) {
  if (since_shown_.seconds() >= (on_terminal_ ? kTerminalSeconds : kLogSeconds)) show(status);
}

void Progress::show(const std::string& status) {
  std::fputs((on_terminal_ ? kEraseLine + status : status + '\n').c_str(), stderr);
  since_shown_ = {};
}

}  // namespace edgefuse::cli
