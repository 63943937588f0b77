#pragma once

#include <thread>

#include "ethidx/net/http_server.hpp"
#include "ethidx/pg/announcements.hpp"

namespace ethidx::api {

/// Passes what `NOTIFY ethidx` says on to HTTP clients, as server-sent events. When some may have been missed
/// it ends their replies, so that they connect again and read the tables afresh.
class LiveUpdates {
 public:
  LiveUpdates(pg::Database database, std::stop_token stop)
      : database_(std::move(database)), stop_(std::move(stop)) {}

  /// The client hears of every commit after this returns. Throws Problem.
  net::ServerReply subscribe();

 private:
  void relay(const std::stop_token& stop);
  [[nodiscard]] std::string events_of(const std::vector<std::string>& payloads) const;

  pg::Database database_;
  std::stop_token stop_;
  Guarded<std::vector<std::weak_ptr<net::Feed>>> feeds_;
  std::once_flag started_;
  std::optional<pg::Announcements> announcements_;
  std::jthread thread_;
};

}  // namespace ethidx::api
