#pragma once

#include "config_names.hpp"
#include "ethidx/config/broker_settings.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/pg/private_cluster.hpp"

namespace ethidx::cli {

/// The database that the settings name, or else the private cluster, which runs while this exists.
class Storage {
 public:
  using IfAbsent = pg::PrivateCluster::IfAbsent;

  Storage(const Settings& settings, IfAbsent if_absent, const std::stop_token& stop);

  [[nodiscard]] const pg::Database& database() const { return session_.database(); }
  pg::Session& session() { return session_; }
  [[nodiscard]] const pg::PrivateCluster* cluster() const { return cluster_.get(); }

  /// Returns the migrations that it applied.
  std::vector<std::string> migrate();
  bool is_migrated();
  void require_migrated();

  /// The stored chains, or the one of them that `--chain` names.
  std::vector<Chain> chains(const Settings& settings);

 private:
  std::unique_ptr<pg::PrivateCluster> cluster_;
  pg::Session session_;
};

/// Returns null if no broker is named. The schema must be up to date.
std::unique_ptr<Broker> connect_broker(const std::optional<queue::BrokerSettings>& settings, Storage& storage,
                                       const std::stop_token& stop);

}  // namespace ethidx::cli
