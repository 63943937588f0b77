#pragma once

#include "ethidx/net/http_server.hpp"
#include "storage.hpp"

namespace ethidx::app {

/// `--listen` and the token, checked before anything is started.
struct PanelSettings {
  explicit PanelSettings(const Settings& settings);

  std::optional<net::ListenAddress> address;  ///< Empty for `off`.
  bool may_move = false;                      ///< To a free port, since the user named none.
  std::optional<std::string> token;
};

/// Serves the dashboard and the API for as long as it exists.
class Panel {
 public:
  Panel(const PanelSettings& settings, const pg::Database& database);
  ~Panel() { stopping_.request_stop(); }
  Panel(const Panel&) = delete;
  Panel& operator=(const Panel&) = delete;

 private:
  std::stop_source stopping_;
  std::unique_ptr<net::HttpService> service_;
  std::optional<net::HttpServer> server_;
};

}  // namespace ethidx::app
