#include "new_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "ethidx/base/errors.hpp"

namespace ethidx::outputs {
namespace {

void require_written(bool succeeded, const std::filesystem::path& path) {
  if (!succeeded)
    throw Error("cannot write to {}: {}", path.string(), std::generic_category().message(errno));
}

}  // namespace

LockedFolder::LockedFolder(std::filesystem::path location) : path(std::move(location)) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  if (failure) throw Error("cannot make the folder {}: {}", path.string(), failure.message());
  descriptor_ = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  require_written(descriptor_ >= 0, path);
  // Some network file systems have no locks, which is no reason not to write.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  close(descriptor_);
  throw Error("another export is writing to {}; wait for it to end", path.string());
}

LockedFolder::~LockedFolder() {
  close(descriptor_);
}

void LockedFolder::sync() const {
  require_written(fsync(descriptor_) == 0 || errno == EINVAL, path);
}

NewFile::NewFile(const LockedFolder& folder, std::string_view kind)
    : folder_(folder),
      path_(folder.path / fmt::format(".{}.tmp", kind)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  require_written(descriptor_ >= 0, folder_.path);
}

NewFile::~NewFile() {
  close(descriptor_);
  if (!path_.empty()) unlink(path_.c_str());
}

void NewFile::write(std::string_view bytes) {
  size_ += std::ssize(bytes);
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    require_written(written >= 0 || errno == EINTR, folder_.path);
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void NewFile::publish(const std::string& name) {
  require_written(fsync(descriptor_) == 0 && std::rename(path_.c_str(), (folder_.path / name).c_str()) == 0,
                  folder_.path);
  path_.clear();
  folder_.sync();
}

}  // namespace ethidx::outputs
