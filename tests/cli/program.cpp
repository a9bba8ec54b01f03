#include "cli/program.h"

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>

#include "fixtures/fixture.h"

namespace edgefuse::testing {
namespace {

namespace fs = std::filesystem;

/// The program beside this one, as both may have been copied to another machine.
fs::path program() {
  const fs::path sibling = fs::read_symlink("/proc/self/exe").replace_filename("edgefuse");
  return fs::exists(sibling) ? sibling : fs::path(EDGEFUSE_PROGRAM);
}

}  // namespace

std::vector<JsonLine> Outcome::json() const {
  std::vector<JsonLine> objects;
  std::istringstream lines(out);
  for (std::string line; std::getline(lines, line);) objects.push_back(parse_json_line(line));
  return objects;
}

Outcome run_edgefuse(const std::string& arguments, const std::string& wrapper) {
  const detail::TemporaryFolder scratch;
  const std::string folder = scratch.path();
  // CTest names a cache, so that tests share kernels. The user's own may hold downloaded data.
  const std::string cache = detail::environment("EDGEFUSE_CACHE").value_or(folder);
  const std::string command = fmt::format(
      "EDGEFUSE_OFFLINE=1 EDGEFUSE_DATA='{0}' EDGEFUSE_CACHE='{1}' {4} '{2}' >'{0}/out' "
      "2>'{0}/err' "
      "{3}",
      folder, cache, program().string(), arguments, wrapper);
  // NOLINTNEXTLINE(bugprone-command-processor): the program is tested as a user's shell runs it.
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, detail::read_file(folder + "/out"),
          detail::read_file(folder + "/err")};
}

std::string signal_after_a_save(const std::string& checkpoint, const std::string& signal,
                                const std::string& seconds, const std::string& condition) {
  return fmt::format(
      R"sh( sh -c 'saved() {{ stat -c %y {0} 2>&1; }}; was=$(saved)
        {3} && (while [ "$(saved)" = "$was" ]; do sleep 0.01; kill -0 $$ || exit; done
                sleep {1}; kill -s {2} $$) &
        exec "$0" "$@"')sh",
      checkpoint, seconds, signal, condition);
}

std::vector<JsonLine> json_of(const std::string& arguments) {
  const Outcome outcome = run_edgefuse(arguments + " --json");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.json();
}

}  // namespace edgefuse::testing
