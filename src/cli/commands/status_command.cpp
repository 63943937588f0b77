#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "commands.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/telemetry/status.hpp"
#include "storage.hpp"
#include "terminal/table.hpp"

namespace ethidx::cli {
namespace {

namespace json = boost::json;

constexpr size_t most_dead_shown = 20;

std::string cell(const json::value& object, std::string_view key) {
  const json::value& value = object.at(key);
  if (value.is_null()) return "-";
  return value.is_string() ? printable(value.get_string(), 300) : json::serialize(value);
}

BlockRange range_in(const json::value& object) {
  return {object.at("from_block").as_int64(), object.at("to_block").as_int64()};
}

std::string ranges_text(const json::value& ranges) {
  RangeSet blocks;
  for (const json::value& range : ranges.as_array()) blocks.add(range_in(range));
  return blocks.empty() ? "none" : to_string(blocks, 10);
}

void print_stream(const json::value& stream, ChainId chain_id) {
  std::map<Verification, int64_t> blocks_at;
  for (const Verification level : verification_levels)
    blocks_at[level] = stream.at("verification").at(to_string(level)).as_int64();
  const json::value& trust = stream.at("trust");
  const std::string task = cell(stream, "task");
  const json::value& children = stream.at("children");
  fmt::print("\nStream {}{}{}: {} of {} stored\n", cell(stream, "name"), task == "events" ? "" : ", " + task,
             children.is_null() ? "" : fmt::format(" ({})", counted(children.as_int64(), "contract")),
             with_commas(stream.at("covered_blocks").as_int64()),
             counted(stream.at("wanted_blocks").as_int64(), unit_of(chain_id)));
  print_table({{"coverage", ranges_text(stream.at("coverage"))},
               {"gaps", ranges_text(stream.at("gaps"))},
               {"verification", level_shares(blocks_at)},
               {"trust", trust_shares(trust.at("proved").as_int64(), trust.at("confirmed").as_int64(),
                                      trust.at("unconfirmed").as_int64())}});
}

void print_follower(const json::value& follower) {
  if (follower.is_null()) return;
  const json::value& reason = follower.at("reason");
  fmt::print("Follower: {}{}\n", cell(follower, "state"),
             reason.is_null() ? "" : ", since " + printable(reason.get_string(), 2000));
}

void print_projection(const json::value& projection) {
  fmt::print("\nProjection {}: {}{}\n", cell(projection, "name"), cell(projection, "state"),
             projection.at("rebuilding").as_bool()
                 ? ", in a rebuild that is at " + cell(projection, "applied_block")
                 : "");
  std::vector<TableRow> rows;
  for (const json::value& cursor : projection.at("cursors").as_array())
    rows.push_back({"cursor", fmt::format("{} {} of {}", cell(cursor, "unit"), cell(cursor, "seqno"),
                                          cell(cursor, "stream"))});
  if (const json::value& reason = projection.at("reason"); !reason.is_null())
    rows.push_back({"reason", printable(reason.get_string(), 2000)});
  print_table(rows);
}

void print_dead_tasks(const json::array& tasks) {
  if (tasks.empty()) return;
  std::vector<TableRow> rows{{"STREAM", "BLOCKS", "CAUSE"}};
  for (size_t i = 0; i < std::min(tasks.size(), most_dead_shown); ++i) {
    rows.push_back({cell(tasks[i], "stream"), to_string(range_in(tasks[i])), cell(tasks[i], "error")});
  }
  fmt::print("\n{}, which `ethidx retry` runs again:\n",
             counted(static_cast<int64_t>(tasks.size()), "dead task"));
  print_table(rows);
}

void print_worker_processes(const json::array& processes) {
  if (processes.empty()) return;
  std::vector<TableRow> rows{{"PROCESS", "THREADS"}};
  for (const json::value& one : processes) rows.push_back({cell(one, "name"), cell(one, "threads")});
  fmt::print("\nTaking tasks from RabbitMQ:\n");
  print_table(rows);
}

void print_endpoints(const json::array& endpoints) {
  std::vector<TableRow> rows{{"NAME", "STATE", "HEAD", "BLOCKS", "CALLS", "ERRORS", "MS", "REASON"}};
  for (const json::value& one : endpoints) {
    rows.push_back({cell(one, "name"), one.at("active").as_bool() ? cell(one, "state") : "off",
                    cell(one, "last_block"), cell(one, "blocks"), cell(one, "calls"), cell(one, "errors"),
                    cell(one, "latency_ms"), cell(one, "state_reason")});
  }
  fmt::print("\nEndpoints, as last seen:\n");
  print_table(rows);
}

}  // namespace

int status_command(const Invocation& invocation, const std::stop_token& stop) {
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();
  std::vector<ChainId> ids;
  const bool is_narrowed = invocation.line.flags.contains("chain");
  for (const Chain& chain : storage.chains(is_narrowed ? invocation.settings : Settings({})))
    ids.push_back(chain.id);
  const json::value status =
      json::parse(storage.session().run([&](pg::Connection& db) { return store::status_json(db, ids); }));
  if (invocation.settings.has("json")) {
    fmt::print("{}\n", json::serialize(status));
    return exit_done;
  }
  if (ids.empty()) fmt::print("Nothing is stored yet.\n");
  for (const char* separator = ""; const json::value& chain : status.at("chains").as_array()) {
    fmt::print("{}{} (chain {}): head {}, finalized {}\n", separator, cell(chain, "name"),
               cell(chain, "chain_id"), cell(chain, "head_block"), cell(chain, "finalized_block"));
    print_follower(chain.at("follower"));
    for (const json::value& stream : chain.at("streams").as_array())
      print_stream(stream, chain.at("chain_id").as_int64());
    for (const json::value& projection : chain.at("projections").as_array()) print_projection(projection);
    print_dead_tasks(chain.at("dead_tasks").as_array());
    print_worker_processes(chain.at("worker_processes").as_array());
    print_endpoints(chain.at("endpoints").as_array());
    separator = "\n";
  }
  return exit_done;
}

}  // namespace ethidx::cli
