#pragma once

#include <string>

namespace ethidx::net {

/// What an upgrade request needs of a ws or wss URL.
struct WebSocketUrl {
  std::string origin;         ///< The http or https URL of the same host and port.
  std::string host;           ///< With the port, if the URL has one.
  std::string target;         ///< The path and the query.
  std::string authorization;  ///< Empty unless the URL has a user.
};

/// Throws WebSocketError.
WebSocketUrl parse_websocket_url(const std::string& url);

}  // namespace ethidx::net
