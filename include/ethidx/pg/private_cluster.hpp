#pragma once

#include <filesystem>
#include <optional>

#include "ethidx/base/process.hpp"

namespace ethidx::pg {

/// `$XDG_DATA_HOME/ethidx`, or `/var/lib/ethidx` for root.
std::filesystem::path default_data_dir();

/// An installed PostgreSQL program: of that major version, or else the newest.
std::filesystem::path postgres_program(const std::string& name, std::optional<int64_t> major = std::nullopt);

/// A PostgreSQL server of the user's own, with no TCP port and a socket in a folder that only its owner can
/// enter. It runs while any ethidx process holds it.
class PrivateCluster {
 public:
  enum class IfAbsent { create, fail };

  static bool exists(const std::filesystem::path& data_dir);

  PrivateCluster(const std::filesystem::path& data_dir, IfAbsent if_absent);
  ~PrivateCluster();
  PrivateCluster(const PrivateCluster&) = delete;
  PrivateCluster& operator=(const PrivateCluster&) = delete;

  [[nodiscard]] std::string url() const;
  /// False if the folder's path will not do for a socket, so that the URL works only while this process
  /// lives.
  [[nodiscard]] bool has_lasting_url() const;
  void start_if_stopped() const;
  /// Whether it goes on running after the last ethidx process has ended.
  void keep_running(bool keep) const;

 private:
  void create() const;
  void start() const;
  [[nodiscard]] bool running() const;
  [[nodiscard]] int run_tool(const std::filesystem::path& cluster, std::vector<std::string> words) const;
  [[nodiscard]] std::string last_logged() const;

  std::filesystem::path folder_;
  std::filesystem::path cluster_;
  std::optional<Account> account_;
  std::optional<FileDescriptor> shortcut_;
  std::optional<FileDescriptor> users_lock_;
};

}  // namespace ethidx::pg
