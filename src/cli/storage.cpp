#include "storage.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/config/chain_choice.hpp"
#include "ethidx/config/database_settings.hpp"
#include "ethidx/net/http_server.hpp"
#include "ethidx/pg/migrations.hpp"
#include "ethidx/pg/startup.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "ethidx/store/coordination/shared_work.hpp"

namespace ethidx::cli {
namespace {

std::unique_ptr<pg::PrivateCluster> cluster_for(const Settings& settings, Storage::IfAbsent if_absent) {
  schema_in(settings);
  const std::optional<Value> listen = settings.find("db-listen");
  if (settings.has("db") && listen)
    throw listen->wrong("it is for the private cluster, and a database is named");
  if (settings.has("db")) return nullptr;
  if (!listen) return std::make_unique<pg::PrivateCluster>(data_dir(settings), if_absent);
  const auto address = net::parse_listen_address(trim(listen->text));
  if (!address || address->port == 0)
    throw listen->wrong("give an IP address and a port, such as 0.0.0.0:5433");
  return std::make_unique<pg::PrivateCluster>(data_dir(settings), if_absent,
                                              pg::PrivateCluster::TcpAddress{address->host, address->port});
}

pg::Database database_for(const Settings& settings, const pg::PrivateCluster* cluster) {
  if (cluster == nullptr) return {settings.find("db").value().text, schema_in(settings)};
  return {cluster->url(), schema_in(settings), [cluster] { cluster->start_if_stopped(); }};
}

}  // namespace

Storage::Storage(const Settings& settings, IfAbsent if_absent, const std::stop_token& stop)
    : cluster_(cluster_for(settings, if_absent)), session_(database_for(settings, cluster_.get()), stop) {
  pg::open_once_started(session_, startup_wait(settings), stop);
}

std::vector<std::string> Storage::migrate() {
  return pg::migrate(session_, pg::read_migrations(migration_files()));
}

bool Storage::is_migrated() {
  return pg::first_pending(session_, pg::read_migrations(migration_files())) == nullptr;
}

void Storage::require_migrated() {
  if (is_migrated()) return;
  throw Error(
      "schema \"{}\" has no ethidx tables of this version; index a range or run `ethidx migrate`, or check "
      "--db and --schema",
      database().schema);
}

std::vector<Chain> Storage::chains(const Settings& settings) {
  std::vector<Chain> stored = session_.run(store::stored_chains);
  if (const auto chosen = chosen_chain(settings, stored)) {
    std::erase_if(stored, [&](const Chain& chain) { return chain.id != chosen->id; });
  }
  return stored;
}

std::unique_ptr<Broker> connect_broker(const std::optional<queue::BrokerSettings>& settings, Storage& storage,
                                       const std::stop_token& stop) {
  if (!settings) return nullptr;
  return queue::connect_rabbitmq(*settings, storage.session().run(store::database_identity), stop);
}

}  // namespace ethidx::cli
