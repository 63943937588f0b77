#pragma once

#include "ethidx/app/settings.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/pg/private_cluster.hpp"

namespace ethidx::app {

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

std::filesystem::path data_dir(const Settings& settings);

/// How long a server that does not answer at the start is waited for.
Duration startup_wait(const Settings& settings);

/// The chain that the settings name, by a name that ethidx knows, one of `stored`, or an id.
std::optional<Chain> chosen_chain(const Settings& settings, const std::vector<Chain>& stored = {});

}  // namespace ethidx::app
