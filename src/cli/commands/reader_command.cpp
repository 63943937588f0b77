#include "commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/pg/location.hpp"
#include "ethidx/store/catalog/readers.hpp"
#include "storage.hpp"

namespace ethidx::cli {
namespace {

std::string reader_name(const CommandLine& line) {
  if (line.words.size() < 2) throw UsageError("name the login, as in `ethidx reader alice`");
  const std::string& name = line.words[1];
  constexpr size_t longest = 63;
  const bool is_plain = !name.empty() && name.size() <= longest &&
                        std::islower(static_cast<uint8_t>(name[0])) != 0 &&
                        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  if (!is_plain || name.starts_with("pg_") || name == "public" || name == "none" || name == "ethidx_api")
    throw UsageError(
        "'{}' will not do for a login; give up to {} lower-case letters, digits and _, that are no name of "
        "PostgreSQL's or ethidx's own",
        printable(name, 80), longest);
  return name;
}

void point_at_tcp_address(pg::LocationOptions& location, const pg::PrivateCluster& cluster) {
  const auto tcp = cluster.tcp_address();
  if (!tcp && !cluster.has_lasting_url())
    throw UsageError(
        "other tools cannot reach a socket whose path is that long, or has a comma; give --db-listen");
  if (!tcp)
    return log::info(
        "the URL works for this system user, while a run or `ethidx serve` is going; for others, give that "
        "--db-listen");
  location["host"] = tcp->host == "0.0.0.0" || tcp->host == "::" ? host_name() : tcp->host;
  location["port"] = std::to_string(tcp->port);
  log::info("the URL works while a run or `ethidx serve` with that --db-listen is going");
}

}  // namespace

int reader_command(const Invocation& invocation, const std::stop_token& stop) {
  const std::string name = reader_name(invocation.line);
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();
  pg::LocationOptions location = pg::client_options(storage.database());
  // These are the owner's ways to log in.
  for (const char* const key : {"password", "passfile", "sslcert", "sslkey", "sslpassword"})
    location.erase(key);
  if (storage.cluster() != nullptr) point_at_tcp_address(location, *storage.cluster());

  const auto password = storage.session().transaction([&](pg::Connection& db) {
    if (storage.cluster() != nullptr) store::restrict_other_roles(db);
    location["dbname"] = db.database_name();
    return store::add_reader(db, name, store::ReaderLogin::by_password);
  });
  location["user"] = name;
  if (password) location["password"] = *password;
  log::info("{}", password ? "its password is new, and is not shown again"
                           : "the role was there already, and keeps its password; add that to the URL");
  fmt::print("{}\n", pg::to_url(location));
  return exit_done;
}

}  // namespace ethidx::cli
