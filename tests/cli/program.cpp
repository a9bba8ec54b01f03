#include "cli/program.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <sys/wait.h>
#include <unistd.h>

#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>

#include "fixtures/fixture.h"

namespace edgefuse::testing {
namespace {

namespace fs = std::filesystem;

/// The program beside this one, as both may have been copied to another machine.
fs::path program() {
  const fs::path sibling = fs::read_symlink("/proc/self/exe").replace_filename("edgefuse");
  return fs::exists(sibling) ? sibling : fs::path(EDGEFUSE_PROGRAM);
}

std::string contents(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

}  // namespace

std::vector<JsonLine> Outcome::json() const {
  std::vector<JsonLine> objects;
  std::istringstream lines(out);
  for (std::string line; std::getline(lines, line);) objects.push_back(parse_json_line(line));
  return objects;
}

Outcome run_edgefuse(const std::string& arguments) {
  std::string folder = fs::temp_directory_path() / "edgefuse-cli-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) fail("cannot make the folder {}", folder);
  // CTest names a cache, so that tests share kernels. The user's own may hold downloaded data.
  const std::string cache = detail::environment("EDGEFUSE_CACHE").value_or(folder);
  const std::string command = fmt::format(
      "EDGEFUSE_OFFLINE=1 EDGEFUSE_DATA='{0}' EDGEFUSE_CACHE='{1}' '{2}' >'{0}/out' 2>'{0}/err' "
      "{3}",
      folder, cache, program().string(), arguments);
  // NOLINTNEXTLINE(bugprone-command-processor): the program is tested as a user's shell runs it.
  const int status = std::system(command.c_str());
  Outcome outcome{WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents(folder + "/out"),
                  contents(folder + "/err")};
  fs::remove_all(folder);
  return outcome;
}

}  // namespace edgefuse::testing
