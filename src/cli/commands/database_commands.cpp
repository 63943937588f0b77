#include <poll.h>
#include <unistd.h>

#include <iostream>

#include "commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/config/block_expression.hpp"
#include "ethidx/pg/location.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "run/fork_remedy.hpp"
#include "run/projection_runner.hpp"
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

BlockNumber first_dropped(const Settings& flags) {
  for (const config::Option& option : config::option_table) {
    if ((option.group == config::Option::Group::filters || option.name == "to") && flags.has(option))
      throw UsageError("drop removes all of a chain's rows from --from on; it does not take --{}",
                       option.name);
  }
  const auto from = flags.find("from");
  if (!from) return 0;
  const BlockExpression block = parse_block_expression(*from);
  if (block.kind != BlockExpression::Kind::number)
    throw from->wrong("drop asks no endpoint, so give a block number");
  return block.amount;
}

bool user_agrees(const std::string& question, const std::stop_token& stop) {
  fmt::print(stderr, "{} [y/N] ", question);
  for (pollfd input{.fd = STDIN_FILENO, .events = POLLIN}; poll(&input, 1, 100) == 0;) {
    if (stop.stop_requested()) throw Cancelled();
  }
  std::string answer;
  std::getline(std::cin, answer);
  if (isatty(STDIN_FILENO) == 0) fmt::print(stderr, "\n");
  return to_lower(trim(answer)) == "y" || to_lower(trim(answer)) == "yes";
}

void require_consent(const Settings& flags, const std::string& what, const std::stop_token& stop) {
  if (!flags.has("yes") && !user_agrees(fmt::format("Remove all rows of {}?", what), stop))
    throw Error("nothing was removed; answer y, or pass --yes");
}

int drop_projections(const Invocation& invocation, const Settings& flags, const std::stop_token& stop) {
  if (flags.has("chain") || flags.has("from") || flags.has("to"))
    throw UsageError("drop removes a projection whole; it takes no --chain, --from or --to beside it");
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();
  for (const Value& word : flags.all("projection")) {
    const std::string name = named_projection(storage.session(), word.text).name;
    require_consent(flags, "the projection " + name, stop);
    projection::remove_projection(storage.session(), name);
    fmt::print("Removed the projection {}.\n", name);
  }
  return exit_done;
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

int drop_command(const Invocation& invocation, const std::stop_token& stop) {
  // What is destroyed is named by flags alone, never by a variable or a file that was meant for runs.
  const Settings flags({invocation.line.flags});
  if (flags.has("projection")) return drop_projections(invocation, flags, stop);
  if (!flags.has("chain")) throw UsageError("say which chain to drop, as in `ethidx drop --chain ethereum`");
  const BlockRange blocks{first_dropped(flags), max_block};
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();
  const std::vector<Chain> chains = storage.chains(invocation.settings);
  if (chains.empty()) {
    fmt::print("Nothing is stored for that chain.\n");
    return exit_done;
  }

  const Chain& chain = chains.front();
  const std::string what =
      fmt::format("{} (chain {}){}", chain.name, chain.id,
                  blocks.from > 0 ? fmt::format(" from {} {} on", unit_of(chain.id), blocks.from) : "");
  require_consent(flags, what, stop);
  const int64_t removed = storage.session().transaction([&](pg::Connection& db) {
    const int64_t covered = drop_blocks(db, chain, blocks.from);
    if (!flags.has("from")) store::forget_starts(db, chain.id);
    return covered;
  });
  fmt::print("Removed {} of {}.\n", counted(removed, unit_of(chain.id)), what);
  update_projections(storage, chain.id, stop);
  return exit_done;
}

}  // namespace ethidx::cli
