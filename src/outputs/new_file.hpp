#pragma once

#include <filesystem>
#include <string_view>

namespace ethidx::outputs {

/// A folder that no other process of ethidx writes to meanwhile.
class LockedFolder {
 public:
  /// Makes it if it is absent. Throws Error if another process has it.
  explicit LockedFolder(std::filesystem::path location);
  ~LockedFolder();
  LockedFolder(const LockedFolder&) = delete;
  LockedFolder& operator=(const LockedFolder&) = delete;

  /// Brings its list of files to the disk.
  void sync() const;

  const std::filesystem::path path;

 private:
  int descriptor_ = -1;
};

/// A file that has a hidden name until it is whole and on the disk, so that no reader sees a part of it.
class NewFile {
 public:
  /// The next file of the same `kind` takes the place of one that a killed process has left.
  NewFile(const LockedFolder& folder, std::string_view kind);
  ~NewFile();
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;

  void write(std::string_view bytes);
  [[nodiscard]] int64_t size() const { return size_; }
  /// It replaces any file of that name.
  void publish(const std::string& name);

 private:
  const LockedFolder& folder_;
  std::filesystem::path path_;
  int descriptor_;
  int64_t size_ = 0;
};

}  // namespace ethidx::outputs
