#pragma once

#include "config_names.hpp"
#include "ethidx/api/service.hpp"
#include "storage.hpp"

namespace ethidx::cli {

/// `--listen` and who may use it, checked before anything is started.
struct DashboardSettings {
  explicit DashboardSettings(const Settings& settings);

  std::optional<net::ListenAddress> address;  ///< Empty for `off`.
  bool may_move = false;                      ///< To a free port, since the user named none.
  api::Options options;
};

/// Serves the dashboard and the API for as long as it exists.
class DashboardServer {
 public:
  DashboardServer(const DashboardSettings& settings, const Storage& storage);
  ~DashboardServer() { stopping_.request_stop(); }
  DashboardServer(const DashboardServer&) = delete;
  DashboardServer& operator=(const DashboardServer&) = delete;

 private:
  std::stop_source stopping_;
  std::unique_ptr<net::HttpService> service_;
  std::optional<net::HttpServer> server_;
};

}  // namespace ethidx::cli
