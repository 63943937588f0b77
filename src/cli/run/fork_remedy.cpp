#include "fork_remedy.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/pg/location.hpp"
#include "ethidx/projection/registry.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coordination/following.hpp"
#include "ethidx/store/coverage/changes.hpp"
#include "ethidx/store/coverage/dead_tasks.hpp"
#include "ethidx/store/coverage/removal.hpp"
#include "terminal/printed_command.hpp"

namespace ethidx::cli {

chain::DeepFork with_drop_command(const chain::DeepFork& fork, const Invocation& invocation) {
  const Chain& chain = fork.forked;
  // A chain name that the user chose may be known only to the database, and may need quotes.
  const std::string name = shell_word(chain.name) == chain.name ? chain.name : std::to_string(chain.id);
  std::string command =
      fmt::format("ethidx drop --chain {} --from {} --yes{}", name, fork.from, database_flags(invocation));
  const std::optional<Value> db =
      invocation.line.flags.contains("db") ? invocation.settings.find("db") : std::nullopt;
  const bool is_secret = db && std::ranges::any_of(pg::parse_location(db->text), [](const auto& option) {
                           return option.first.ends_with("password");
                         });
  if (db && !is_secret) command += " --db " + shell_word(db->text);
  return {chain, fork.from, fmt::format("run `{}`{}", command, is_secret ? " with the same --db," : "")};
}

int64_t drop_blocks(pg::Connection& db, const Chain& chain, BlockNumber from) {
  const int64_t covered = store::remove_blocks(db, chain, {from, max_block}, "repair");
  store::forget_dead_tasks(db, chain.id, {from, max_block});
  store::forget_removals(db, chain.id, {from, max_block});
  store::forget_fork(db, chain.id);
  projection::give_up_blocks(db, chain.id, from);
  return covered;
}

void drop_forked_blocks(pg::Session& session, const chain::DeepFork& fork) {
  const Chain& chain = fork.forked;
  log::warning("{} was reset or has forked; dropping its rows from block {} on, as --dev allows", chain.name,
               fork.from);
  session.transaction([&](pg::Connection& db) {
    drop_blocks(db, chain, fork.from);
    store::forget_starts(db, chain.id, fork.from);
    store::forget_wanted(db, chain.id, fork.from);
  });
}

}  // namespace ethidx::cli
