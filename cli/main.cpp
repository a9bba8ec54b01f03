#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include <edgefuse/core/error.h>

#include "commands.h"
#include "host_shortage.h"

namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;
constexpr int kSignalled = 128;

int report(const char* message, int status) {
  std::fprintf(stderr, "edgefuse: %s\n", message);
  return status;
}

// Without allocating.
int report_shortage(size_t bytes) {
  constexpr size_t kMiB = 1U << 20U;
  std::fprintf(stderr,
               "edgefuse: out of memory on the host: asked for %zu MiB more; use less data, or a "
               "machine with more\n",
               (bytes + kMiB - 1) / kMiB);
  return kFailure;
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // So that a limit on file size gives an error like a full disk's.
  try {
    edgefuse::cli::run_command_line(argc, argv);
  } catch (const edgefuse::cli::Interrupted& stop) {
    return report(stop.what(), kSignalled + stop.signal);
  } catch (const edgefuse::OutOfMemory& error) {
    return report(error.what(), kFailure);
  } catch (const edgefuse::cli::HostShortage& shortage) {
    return report_shortage(shortage.bytes);
  } catch (const std::bad_alloc&) {
    return report("out of memory on the host: use less data, or a machine with more", kFailure);
  } catch (const edgefuse::Error& error) {
    return report(error.what(), kBadInput);
  } catch (const std::exception& error) {
    return report(error.what(), kFailure);
  }
  const bool written = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
  return written ? 0 : report("could not write to standard output", kFailure);
}
