// The files of cmake/, with scripts in the place of nvcc and nvidia-smi.

#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>

#include <edgefuse/core/io/files.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

class Toolchain : public ::testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder_.path() / name).parent_path());
    detail::write_file_atomically(folder_.path() / name, text);
  }

  void fake(const std::string& program, const std::string& script) const {
    write("bin/" + program, "#!/bin/sh\n" + script + "\n");
    std::filesystem::permissions(folder_.path() / "bin" / program,
                                 std::filesystem::perms::owner_all);
  }

  /// What CMake prints for `script`, and then its exit status.
  std::string cmake(const std::string& script, const std::string& environment = "") const {
    write("script.cmake",
          fmt::format("cmake_minimum_required(VERSION 3.22)\nset(CMAKE_MODULE_PATH \"{}\")\n{}\n",
                      EDGEFUSE_CMAKE_FILES, script));
    const std::string command = fmt::format(
        "cd '{}' && env -i PATH=\"$PWD/bin\" {} '{}' -P script.cmake >log 2>&1; "
        "echo \"status $?\" >>log",
        folder_.path().string(), environment, EDGEFUSE_CMAKE);
    // NOLINTNEXTLINE(bugprone-command-processor)
    EXPECT_EQ(std::system(command.c_str()), 0);
    return detail::read_file(folder_.path() / "log");
  }

  std::string architectures(const std::string& gpus, bool for_package) const {
    fake("nvidia-smi", gpus);
    return cmake(fmt::format(
        "include(nvcc)\nedgefuse_cuda_architectures(chosen nvcc {})\nmessage(\"[${{chosen}}]\")",
        for_package));
  }

 private:
  detail::TemporaryFolder folder_;
};

TEST_F(Toolchain, AnNvccThatRejectsTheHostCompilerIsQuoted) {
  fake("nvcc", R"(case "$*" in *"-ccbin g++-12"*) exit 0;; esac
                  echo "unsupported GNU version! gcc versions later than 12" >&2; exit 1)");
  const std::string automatic = cmake("set(EDGEFUSE_CUDA AUTO)\ninclude(cuda)");
  for (const char* part : {"CPU only", "unsupported GNU version", "CUDAHOSTCXX", "status 0"})
    EXPECT_TRUE(contains(automatic, part));
  const std::string required = cmake("set(EDGEFUSE_CUDA ON)\ninclude(cuda)");
  for (const char* part : {"unsupported GNU version", "status 1"})
    EXPECT_TRUE(contains(required, part));
  EXPECT_TRUE(contains(cmake("include(nvcc)\nedgefuse_nvcc_problem(why path)\nmessage([${why}])",
                             "CUDAHOSTCXX=g++-12"),
                       "[]"));
}

TEST_F(Toolchain, WithNoNvccIsForTheCpu) {
  EXPECT_TRUE(contains(cmake("set(EDGEFUSE_CUDA AUTO)\ninclude(cuda)"), "no CUDA compiler"));
}

TEST_F(Toolchain, BuildsRealCodeForTheLocalGpus) {
  fake("nvcc", "printf 'sm_%s\\n' 70 75 80 86 89 90");
  EXPECT_TRUE(contains(architectures("echo 8.6", false), "[75-virtual;86-real]"));
  EXPECT_TRUE(contains(architectures("printf '%s\\n' 8.9 7.5 8.9 7.0", false),
                       "[75-virtual;89-real;75-real]"));
  // The driver of a card that is newer than the toolkit takes that toolkit's PTX.
  EXPECT_TRUE(contains(architectures("echo 12.0", false), "[75-virtual]"));
  EXPECT_TRUE(contains(architectures("echo 'NVML library version: 535.1'; exit 18", false),
                       "[75-virtual;90-real]"));
}

TEST_F(Toolchain, BuildsPackagesForEveryGpuThatNvccKnows) {
  fake("nvcc", "printf 'sm_%s\\n' 75 80 86 89 90 100 103 120");
  EXPECT_TRUE(contains(architectures("echo 8.6", true),
                       "[75-virtual;75-real;80-real;90-real;100-real;120-real]"));
  fake("nvcc", "printf 'sm_%s\\n' 75 80 86 89 90");
  EXPECT_TRUE(contains(architectures("echo 8.6", true), "[75-virtual;75-real;80-real;90-real]"));
}

TEST_F(Toolchain, FindsTheCuptiOfARunfile) {
  fake("nvcc", "");
  write("extras/CUPTI/include/cupti.h", "");
  write("extras/CUPTI/lib64/libcupti.so", "");
  const std::string found = cmake(R"(
      set(CMAKE_FIND_LIBRARY_PREFIXES lib)
      set(CMAKE_FIND_LIBRARY_SUFFIXES .so)
      set(CUDAToolkit_BIN_DIR ${CMAKE_CURRENT_LIST_DIR}/bin)
      include(cupti)
      message("${CUPTI_INCLUDE_DIR} ${CUPTI_LIBRARY}"))");
  EXPECT_TRUE(contains(found, "extras/CUPTI/include"));
  EXPECT_TRUE(contains(found, "extras/CUPTI/lib64/libcupti.so"));
}

}  // namespace
}  // namespace edgefuse::testing
