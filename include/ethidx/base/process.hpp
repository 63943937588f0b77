#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ethidx {

/// Owns an open file. No child process inherits it unasked.
class FileDescriptor {
 public:
  /// Throws Error, naming the path.
  FileDescriptor(const std::filesystem::path& path, int flags);
  ~FileDescriptor();
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

std::string host_name();

/// Keeps freed memory from piling up in a long run. Call it before any thread is started.
void tune_allocator();

struct Account {
  uid_t user = 0;
  gid_t group = 0;
};

struct Command {
  std::vector<std::string> words;  ///< The first is the program's path.
  std::map<std::string, std::string> environment;
  std::optional<Account> account;
  /// With a file for its output, it runs apart from the terminal and with `environment` alone.
  const FileDescriptor* output = nullptr;
  const FileDescriptor* inherited = nullptr;
};

/// Runs it to its end, with no shell. Returns its exit status, or 128 plus the signal that killed it.
int run_command(const Command& command);

/// Confines another process to one core, gives it the lowest priority there, and limits its memory. It acts
/// as `account`, since root in a container may not change another user's process. Returns whether it could.
bool restrain_process(pid_t process, const std::optional<Account>& account, size_t memory_bytes);

}  // namespace ethidx
