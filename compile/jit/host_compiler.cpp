#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <edgefuse/compile/jit/host_compiler.h>
#include <edgefuse/compile/jit/kernel_cache.h>
#include <edgefuse/compile/jit/sealed_files.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

namespace fs = std::filesystem;

bool is_program(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
}

fs::path find_compiler() {
  const auto chosen = environment("EDGEFUSE_CXX");
  if (!chosen && is_program(EDGEFUSE_BUILD_COMPILER)) return EDGEFUSE_BUILD_COMPILER;
  fs::path name = chosen.value_or("c++");
  if (name.has_parent_path() && is_program(name)) return name;
  std::istringstream folders(environment("PATH").value_or(""));
  for (std::string folder; !name.has_parent_path() && std::getline(folders, folder, ':');) {
    if (!folder.empty() && is_program(folder / name)) return folder / name;
  }
  fail(
      "compiling for the CPU needs a C++ compiler, and '{}' was not found. Install g++, name one "
      "in EDGEFUSE_CXX, use kernels that were compiled ahead, or use eager mode",
      name.string());
}

// What -march=native goes by.
const std::string& processor_features() {
  static const std::string features = [] {
    std::ifstream info("/proc/cpuinfo");
    std::string found;
    for (std::string line; std::getline(info, line) && !line.empty();) {
      if (line.starts_with("model") || line.starts_with("flags") || line.starts_with("Features")) {
        found += line;
      }
    }
    return found;
  }();
  return features;
}

// Names the compiler's version without the time that running it would take.
std::string identity_of(const fs::path& compiler) {
  return fmt::format("{} {} {}", fs::canonical(compiler).string(), fs::file_size(compiler),
                     fs::last_write_time(compiler).time_since_epoch().count());
}

// No shell is involved, so a path is never read as code.
bool run_program(std::vector<std::string> command, const fs::path& log) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  // The compiler waits for children of its own, even if this process ignores them.
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGCHLD);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run the C++ compiler {}: {}", command[0], std::strerror(error));
  int status = -1;
  while (waitpid(child, &status, 0) < 0) {
    // Where children are reaped for us, the status is lost, and only the output can tell.
    if (errno != EINTR) return errno == ECHILD;
  }
  return status == 0;
}

std::string take_file(const fs::path& file) {
  std::string bytes = read_whole(file);
  std::remove(file.c_str());
  return bytes;
}

std::string build_library(std::vector<std::string> command, const fs::path& source) {
  const fs::path library = scratch_name(source);
  const fs::path log = scratch_name(source);
  for (const std::string& word : {source.string(), std::string("-o"), library.string()}) {
    command.push_back(word);
  }
  const bool succeeded = run_program(command, log);
  const std::string messages = take_file(log);
  std::string bytes = take_file(library);
  if (!succeeded || bytes.empty()) {
    fail("{} could not compile the kernel {}:\n{}", command[0], source.string(),
         messages.substr(0, 4000));
  }
  return bytes;
}

}  // namespace

CachedBinary host_library(const std::string& source, const std::vector<std::string>& flags) {
  const fs::path compiler = find_compiler();
  std::vector<std::string> command{compiler, "-std=c++17", "-shared", "-fPIC", "-pipe", "-w"};
  std::string recipe = identity_of(compiler) + processor_features();
  for (const std::string& flag : flags) command.push_back(flag);
  for (const std::string& word : command) recipe += ' ' + word;

  return cached_binary(source, ".cpp", recipe,
                       [&](const fs::path& file) { return build_library(command, file); });
}

std::shared_ptr<void> load_function(const fs::path& file, const std::string& name) {
  void* opened = dlopen(fs::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (opened == nullptr) {
    fail(
        "cannot load a compiled kernel: {}. If its folder forbids running code, set EDGEFUSE_CACHE "
        "to another",
        dlerror());
  }
  std::shared_ptr<void> library(opened, dlclose);
  void* function = dlsym(opened, name.c_str());
  if (function == nullptr) fail("internal error: {} has no function {}", file.string(), name);
  return {std::move(library), function};
}

}  // namespace edgefuse::detail
