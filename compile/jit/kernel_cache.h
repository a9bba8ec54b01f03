#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include <edgefuse/compile/jit/cache_files.h>
#include <edgefuse/compile/jit/sealed_files.h>
#include <edgefuse/core/io/files.h>

namespace edgefuse::detail {

/// Gives the binary made from the source in a file, which holds `source` too.
using BuildBinary = std::function<std::string(const std::filesystem::path& source_file)>;

struct CachedBinary {
  std::filesystem::path file;  ///< The bytes, followed by a checksum.
  std::string bytes;
  FileHold hold;  ///< Keeps the file there until it has been loaded.
};

/// The binary for `source`, from the cache on disk or else from `build`. `recipe` must name all
/// else that decides it: compiler, flags and architecture. The source is kept beside it, with the
/// given extension (.cpp, .cu or .tuning), for people to read.
///
/// Entries appear by atomic rename and a damaged one is rebuilt. They are code that will run, so a
/// folder that others can write is not used: a private temporary one takes its place, as it does
/// for one that is full or read-only.
CachedBinary cached_binary(const std::string& source, const std::string& extension,
                           const std::string& recipe, const BuildBinary& build);

/// For a scope, the whole process uses a new cache, so that every kernel must be compiled.
class EmptyKernelCache {
 public:
  EmptyKernelCache();
  EmptyKernelCache(const EmptyKernelCache&) = delete;
  EmptyKernelCache& operator=(const EmptyKernelCache&) = delete;
  ~EmptyKernelCache();

 private:
  TemporaryFolder folder_;
  const TemporaryFolder* previous_;
};

}  // namespace edgefuse::detail
