#pragma once

#include <filesystem>
#include <optional>

#include "ethidx/base/process.hpp"

namespace ethidx::pg {

/// `$XDG_DATA_HOME/ethidx`, or `/var/lib/ethidx` for root.
std::filesystem::path default_data_dir();

/// An installed PostgreSQL program: of that major version, or else the newest.
std::filesystem::path postgres_program(const std::string& name, std::optional<int64_t> major = std::nullopt);

/// A PostgreSQL server of the user's own, with a socket in a folder that only its owner can enter, and no TCP
/// port unless one is asked for. It runs while any ethidx process holds it.
class PrivateCluster {
 public:
  enum class IfAbsent { create, fail };

  struct TcpAddress {
    std::string host;  ///< An IP address.
    int64_t port = 0;
    bool operator==(const TcpAddress&) const = default;
  };

  static bool exists(const std::filesystem::path& data_dir);

  /// With `tcp`, it also takes connections there, from roles that have a password. That restarts a server
  /// which is running without it.
  PrivateCluster(const std::filesystem::path& data_dir, IfAbsent if_absent,
                 std::optional<TcpAddress> tcp = {});
  ~PrivateCluster();
  PrivateCluster(const PrivateCluster&) = delete;
  PrivateCluster& operator=(const PrivateCluster&) = delete;

  [[nodiscard]] std::string url() const;
  /// False if the folder's path will not do for a socket, so that the URL works only while this process
  /// lives.
  [[nodiscard]] bool has_lasting_url() const;
  /// Where the running server listens, whichever process asked for that.
  [[nodiscard]] std::optional<TcpAddress> tcp_address() const;
  void start_if_stopped() const;
  /// Gives one of the server's processes one core at the lowest priority, and a limit on its memory.
  void restrain(int64_t process_id) const;
  /// Whether it goes on running after the last ethidx process has ended.
  void keep_running(bool keep) const;

 private:
  void create() const;
  void start() const;
  void stop() const;
  /// Returns the options that make the server listen.
  [[nodiscard]] std::string prepare_tcp(const TcpAddress& tcp) const;
  [[nodiscard]] bool running() const;
  [[nodiscard]] int run_tool(const std::filesystem::path& cluster, std::vector<std::string> words) const;
  [[nodiscard]] std::string last_logged() const;

  std::filesystem::path folder_;
  std::filesystem::path cluster_;
  std::optional<Account> account_;
  std::optional<TcpAddress> tcp_;
  std::optional<FileDescriptor> shortcut_;
  std::optional<FileDescriptor> users_lock_;
};

}  // namespace ethidx::pg
