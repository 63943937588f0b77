#pragma once

#include <atomic>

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

  /// If a page is watching, waits briefly for it to ask for the status once more, so that it can show the
  /// end.
  void show_end(const std::stop_token& stop) const;

 private:
  mutable std::atomic<Instant> page_asked_at_ = Instant::min();
  std::stop_source stopping_;
  std::unique_ptr<net::HttpService> service_;
  std::optional<net::HttpServer> server_;
};

}  // namespace ethidx::cli
