#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/datasets/formats/hdf5.h>
#include <edgefuse/train/checkpoint/checkpoint_writer.h>

namespace edgefuse::detail {
namespace {

// An empty file, as mktemp makes, has nothing to lose.
bool has_contents(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) &&
         !std::filesystem::is_empty(path, ignored);
}

std::filesystem::file_time_type written_at(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::last_write_time(path, ignored);
}

}  // namespace

void check_checkpoint_target(const std::filesystem::path& path) {
  check_writable(path);
  if (has_contents(path) && !is_checkpoint(path)) {
    fail(
        "cannot write {}: the file that is there is not a checkpoint, or is a damaged one. Move "
        "it, or choose another name",
        path.string());
  }
}

CheckpointWriter::CheckpointWriter(const FitOptions& options)
    : path_(options.checkpoint), overwrite_(options.overwrite) {
  check_checkpoint_target(path_);
  if (std::error_code ignored; std::filesystem::equivalent(options.resume, path_, ignored))
    own_time_ = written_at(path_);
}

bool CheckpointWriter::holds_another_run() const {
  return has_contents(path_) && own_time_ != written_at(path_);
}

void CheckpointWriter::save(const Checkpoint& checkpoint) {
  const auto write = [&] { save_checkpoint(checkpoint, path_); };
  if (holds_another_run() && !overwrite_) {
    write_and_keep_old(path_, write);
  } else {
    write();
  }
  own_time_ = written_at(path_);
}

}  // namespace edgefuse::detail
