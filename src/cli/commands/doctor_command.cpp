#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/config/broker_settings.hpp"
#include "ethidx/config/chain_choice.hpp"
#include "ethidx/config/database_settings.hpp"
#include "ethidx/config/endpoint_lists.hpp"
#include "ethidx/datasets/registry.hpp"
#include "ethidx/endpoints/survey.hpp"
#include "ethidx/query/status_json.hpp"
#include "storage.hpp"
#include "terminal/table.hpp"

namespace ethidx::cli {
namespace {

namespace json = boost::json;
using endpoints::Survey;
using query::or_null;

struct ServerReport {
  bool usable = true;
  std::string detail;
};

ServerReport examine_database(const Settings& settings, const std::stop_token& stop) {
  try {
    if (!settings.has("db") && !pg::PrivateCluster::exists(data_dir(settings))) {
      pg::postgres_program("initdb");
      return {true, "none is named, so the first run will create a private cluster"};
    }
    Storage storage(settings, Storage::IfAbsent::fail, stop);
    const int version = storage.session().run([](pg::Connection& db) { return db.server_version(); });
    return {true,
            fmt::format("PostgreSQL {}.{}{}; the schema {} {}", version / 10000, version % 10000,
                        storage.cluster() != nullptr ? ", private cluster" : "", storage.database().schema,
                        storage.is_migrated() ? "is up to date" : "will be set up by the next run")};
  } catch (const Error& error) {
    return {false, error.what()};
  }
}

ServerReport examine_broker(const queue::BrokerSettings& settings, const std::stop_token& stop) {
  try {
    const queue::BrokerSurvey found = queue::survey_rabbitmq(settings, stop);
    return {true, fmt::format("RabbitMQ {} at {}; {} ready, {} delayed, {} dead", found.version,
                              settings.url.address(), found.ready, found.delayed, found.dead)};
  } catch (const Error& error) {
    return {false, error.what()};
  }
}

json::object to_json(const ServerReport& report) {
  return {{"usable", report.usable}, {"detail", report.detail}};
}

/// Marks those that are not on the chain that was named, or else on the commonest.
void flag_other_chains(std::vector<Survey>& surveys, const std::optional<Chain>& named) {
  std::map<ChainId, int> votes;
  for (const Survey& survey : surveys) {
    if (survey.position) ++votes[survey.position->chain_id];
  }
  if (votes.empty()) return;
  const ChainId id =
      named ? named->id
            : std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
  for (Survey& survey : surveys) {
    if (!survey.position || survey.position->chain_id == id) continue;
    survey.problem = fmt::format("it is on chain {}, not {}", survey.position->chain_id, id);
  }
}

json::object to_json(const Survey& survey) {
  const Position position = survey.position.value_or(Position{});
  const Examination found = survey.examination.value_or(Examination{});
  const auto if_seen = [&](json::value value) { return survey.position ? std::move(value) : json::value(); };
  const auto if_examined = [&](json::value value) {
    return survey.examination ? std::move(value) : json::value();
  };
  return {{"name", survey.config.name},
          {"url", mask_url(survey.config.url)},
          {"usable", survey.problem.empty()},
          {"chain_id", if_seen(position.chain_id)},
          {"head", if_seen(position.head)},
          {"finalized", or_null(position.finalized)},
          {"latency_ms", if_seen(survey.latency.value_or(0s) / 1ms)},
          {"earliest_block", if_examined(found.earliest)},
          {"logs", if_examined(found.abilities.logs)},
          {"logs_without_address", if_examined(found.abilities.logs && found.abilities.logs_without_address)},
          {"receipts", if_examined(found.abilities.receipts)},
          {"max_range", or_null(survey.limits.range)},
          {"max_batch", or_null(survey.limits.batch)},
          {"max_rate", or_null(survey.limits.calls_per_second)},
          {"problem", survey.problem.empty() ? json::value() : json::value(survey.problem)}};
}

TableRow to_row(const json::object& endpoint) {
  const auto cell = [&](std::string_view key, const char* if_null = "-") -> std::string {
    const json::value& value = endpoint.at(key);
    if (value.is_bool()) return value.get_bool() ? "yes" : "no";
    return value.is_null()     ? if_null
           : value.is_string() ? std::string(value.get_string())
                               : json::serialize(value);
  };
  const char* const unlimited = endpoint.at("usable").as_bool() ? "no limit" : "-";
  const bool needs_address = endpoint.at("logs") != endpoint.at("logs_without_address");
  return {cell("name"),
          cell("chain_id"),
          cell("head"),
          cell("latency_ms"),
          cell("earliest_block"),
          needs_address ? "by address" : cell("logs"),
          cell("receipts"),
          cell("max_range", endpoint.at("logs") == true ? unlimited : "-"),
          cell("max_batch",
               endpoint.at("chain_id").is_int64() && !family_of(endpoint.at("chain_id").get_int64()).has_logs
                   ? "-"
                   : unlimited),
          cell("problem", "ok")};
}

}  // namespace

int doctor_command(const Invocation& invocation, const std::stop_token& stop) {
  const Settings& settings = invocation.settings;
  const std::optional<Chain> chain = chosen_chain(settings);
  const NamedEndpoints named = named_endpoints(settings);
  for (const std::string& warning : named.warnings) log::warning("{}", warning);
  const auto endpoints =
      named.lists.empty() ? built_in_endpoints(chain ? chain->id : 1, settings) : named.all();

  const auto named_broker = broker_settings(settings);

  const ServerReport database = examine_database(settings, stop);
  const ServerReport broker = named_broker ? examine_broker(*named_broker, stop) : ServerReport{};
  // The survey first asks for a source with no chain, to find out which chain the endpoint is on.
  const SourceFactory of_its_kind = [&](const Chain& found) {
    return datasets::make_source(found.id == 0 ? chain.value_or(found) : found);
  };
  std::vector<Survey> surveys = endpoints::survey_endpoints(endpoints, of_its_kind, stop);
  flag_other_chains(surveys, chain);
  const auto usable =
      std::ranges::count_if(surveys, [](const Survey& survey) { return survey.problem.empty(); });

  json::array listed;
  std::vector<TableRow> rows{
      {"NAME", "CHAIN", "HEAD", "MS", "HISTORY FROM", "LOGS", "RECEIPTS", "RANGE", "BATCH", "VERDICT"}};
  for (const Survey& survey : surveys)
    rows.push_back(to_row(listed.emplace_back(to_json(survey)).get_object()));
  if (settings.has("json")) {
    json::object report{{"database", to_json(database)}, {"endpoints", listed}};
    if (named_broker) report["broker"] = to_json(broker);
    fmt::print("{}\n", json::serialize(report));
  } else {
    fmt::print("Database: {}\n", database.detail);
    if (named_broker) fmt::print("Broker: {}\n", broker.detail);
    fmt::print("\n{} of {} can be used:\n", usable,
               counted(static_cast<int64_t>(surveys.size()),
                       named.lists.empty() ? "built-in endpoint" : "endpoint"));
    print_table(rows);
  }
  return database.usable && broker.usable && usable > 0 ? exit_done : exit_failure;
}

}  // namespace ethidx::cli
