#include <algorithm>
#include <vector>

#include <nvrtc.h>

#include <edgefuse/compile/jit/kernel_cache.h>
#include <edgefuse/compile/jit/nvrtc.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

void check_nvrtc(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) fail("NVRTC failed: {}", nvrtcGetErrorString(status));
}

// The latest architecture that NVRTC knows and the card can run.
int nearest_known(int architecture) {
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check_nvrtc(nvrtcGetSupportedArchs(known.data()));
  std::erase_if(known, [&](int other) { return other > architecture; });
  if (known.empty()) fail("this version of NVRTC cannot compile for sm_{}", architecture);
  return std::ranges::max(known);
}

template <class GetSize, class Get>
std::string fetch(nvrtcProgram program, GetSize get_size, Get get) {
  size_t size = 0;
  check_nvrtc(get_size(program, &size));
  std::string bytes(size, '\0');
  check_nvrtc(get(program, bytes.data()));
  return bytes;
}

}  // namespace

std::string compile_with_nvrtc(const KernelSource& source, int architecture) {
  const int known = nearest_known(architecture);
  const bool native = known == architecture;
  // Tile kernels use wgmma, which only sm_90a has.
  const bool is_for_hopper_alone = architecture == 90 && source.shared_bytes > 0;
  const std::string target = fmt::format("-arch={}_{}{}", native ? "sm" : "compute", known,
                                         is_for_hopper_alone ? "a" : "");
  // Without contraction, a value that is computed twice rounds the same way twice.
  std::vector<const char*> options{target.c_str(), "--std=c++17", "--fmad=false", "-w"};
  int major = 0;
  int minor = 0;
  check_nvrtc(nvrtcVersion(&major, &minor));
  // Its own cache would only repeat ours, and make a cold one look warm.
  if (major * 100 + minor >= 1209) options.push_back("--no-cache");
  std::string recipe = fmt::format("NVRTC {}.{}", major, minor);
  for (const char* option : options) recipe += fmt::format(" {}", option);

  const auto build = [&](const std::filesystem::path& file) {
    nvrtcProgram program = nullptr;
    check_nvrtc(nvrtcCreateProgram(&program, source.text.c_str(), file.filename().c_str(), 0,
                                   nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                              nvrtcDestroyProgram);
    if (nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) !=
        NVRTC_SUCCESS) {
      fail("NVRTC could not compile the kernel {}:\n{}", file.string(),
           fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
    }
    return native ? fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                  : fetch(program, nvrtcGetPTXSize, nvrtcGetPTX);
  };
  return cached_binary(source.text, ".cu", recipe, build).bytes;
}

}  // namespace edgefuse::detail
