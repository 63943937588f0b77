#include <unistd.h>

#include "commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/pg/location.hpp"
#include "service/signals.hpp"
#include "storage.hpp"

namespace ethidx::cli {
namespace {

int run_psql(const Storage& storage, const std::optional<std::string>& query) {
  // The password goes by the environment, since any user can read a command line.
  pg::LocationOptions options = pg::client_options(storage.database());
  Command psql{.words = {pg::postgres_program("psql")}};
  if (const auto password = options.extract("password")) psql.environment["PGPASSWORD"] = password.mapped();
  psql.words.push_back("--dbname=" + pg::to_url(options));
  if (query) psql.words.insert(psql.words.end(), {"--no-psqlrc", "--command=" + *query});
  if (isatty(STDIN_FILENO) == 0) psql.words.emplace_back("--set=ON_ERROR_STOP=1");
  const ChildHasTerminal while_it_runs;
  return run_command(psql) == 0 ? exit_done : exit_failure;
}

}  // namespace

int sql_command(const Invocation& invocation, const std::stop_token& stop) {
  const Settings& settings = invocation.settings;
  const std::vector<std::string>& words = invocation.line.words;
  if (words.size() - 1 + (settings.has("url") ? 1 : 0) + (settings.has("stop") ? 1 : 0) > 1) {
    throw UsageError("give `ethidx sql` only one of a query, --url and --stop");
  }
  if (settings.has("stop") && settings.has("db"))
    throw UsageError("--stop is for a private cluster, and a database is named");
  const Storage storage(settings, Storage::IfAbsent::fail, stop);
  if (!settings.has("url") && !settings.has("stop"))
    return run_psql(storage, words.size() > 1 ? std::optional(words[1]) : std::nullopt);

  if (settings.has("url") && storage.cluster() != nullptr && !storage.cluster()->has_lasting_url()) {
    throw UsageError(
        "other tools cannot reach a socket whose path is that long, or has a comma; move the --data-dir");
  }
  if (storage.cluster() != nullptr) storage.cluster()->keep_running(settings.has("url"));
  if (settings.has("url")) fmt::print("{}\n", pg::to_url(pg::client_options(storage.database())));
  if (settings.has("url") && storage.cluster() != nullptr)
    log::info("the private cluster keeps running until `ethidx sql --stop`");
  return exit_done;
}

int migrate_command(const Invocation& invocation, const std::stop_token& stop) {
  Storage storage(invocation.settings, Storage::IfAbsent::create, stop);
  const std::vector<std::string> applied = storage.migrate();
  for (const std::string& script : applied) fmt::print("Applied {}.\n", script);
  fmt::print("The schema {} is up to date.\n", storage.database().schema);
  return exit_done;
}

}  // namespace ethidx::cli
