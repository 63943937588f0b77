#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace ethidx::queue {

struct BrokerUrl {
  bool uses_tls = false;
  std::string user = "guest";
  std::string password = "guest";  ///< A secret.
  std::string host;
  int port = 0;
  std::string vhost = "/";
  std::chrono::seconds heartbeat{10};
  std::string ca_file;  ///< With none, the system's authorities are trusted.
  std::string certificate_file;
  std::string key_file;
  bool verifies_peer = true;

  /// The host and port, for messages.
  [[nodiscard]] std::string address() const;
};

/// It also takes a bare host, and a password with any character, escaped or not. Throws UsageError, which
/// quotes nothing of the text, since that may hold the password.
BrokerUrl parse_broker_url(std::string_view text);

}  // namespace ethidx::queue
