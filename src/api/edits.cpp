// The routes that change something.
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "ethidx/base/text.hpp"
#include "ethidx/query/activity.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "ethidx/store/catalog/endpoints.hpp"
#include "routes.hpp"

namespace ethidx::api {
namespace {

namespace json = boost::json;

constexpr size_t longest_url = 2048;
constexpr int64_t most_endpoints = 1000;
constexpr size_t most_ids = 1000;

json::object body_of(const Call& call, const std::vector<std::string>& keys) {
  json::error_code problem;
  const json::value body = json::parse(trim(call.body).empty() ? "{}" : call.body, problem);
  if (problem) throw Problem(bad_request, "the body is not valid JSON: {}", problem.message());
  if (!body.is_object()) throw Problem(bad_request, "the body must be a JSON object");
  for (const auto& member : body.get_object()) {
    if (std::ranges::find(keys, std::string_view(member.key())) == keys.end())
      throw Problem(bad_request, "the body has a key '{}'; it may have {}", printable(member.key(), 20),
                    join(keys, ", "));
  }
  return body.get_object();
}

ChainId chain_for(const Call& call, const json::value& given) {
  if (!given.is_null() && !given.is_int64()) throw Problem(bad_request, "`chain_id` must be a whole number");
  const auto id = given.is_null() ? std::nullopt : std::optional(given.get_int64());
  std::vector<Chain> chains = store::stored_chains(call.db);
  std::erase_if(chains, [&](const Chain& chain) { return id && chain.id != *id; });
  if (chains.empty())
    throw Problem(not_found, "the database holds no {}chain; index some of it first", id ? "such " : "");
  if (chains.size() > 1) throw Problem(bad_request, "the database holds several chains, so give `chain_id`");
  return chains.front().id;
}

EndpointConfig endpoint_in(const Call& call, const json::object& body) {
  EndpointConfig endpoint;
  try {
    endpoint = call.options.parse_endpoint(json::serialize(body));
  } catch (const UsageError& error) {
    throw Problem(bad_request, "the endpoint is refused: {}", error.what());
  }
  if (endpoint.url != printable(endpoint.url, longest_url))
    throw Problem(bad_request, "`url` must be one line of at most {} bytes", longest_url);
  if (endpoint.slots == 0) endpoint.slots = default_slots;
  endpoint.added = true;
  return endpoint;
}

std::optional<std::vector<int64_t>> ids_in(const json::object& body) {
  if (!body.contains("ids")) return std::nullopt;
  const json::array* const given = body.at("ids").if_array();
  if (given == nullptr || given->empty() || given->size() > most_ids ||
      !std::ranges::all_of(*given, &json::value::is_int64))
    throw Problem(bad_request, "`ids` must list from 1 to {} whole numbers; leave it out to retry all",
                  most_ids);
  std::vector<int64_t> ids;
  for (const json::value& id : *given) ids.push_back(id.get_int64());
  return ids;
}

std::string retry_message(int64_t requeued, int64_t without_run) {
  if (requeued == 0) return "There are no dead tasks.";
  const std::string marked = fmt::format("Marked {} to be tried again.", counted(requeued, "task"));
  if (without_run == 0) return marked + " A live run wants their blocks, and probes its endpoints again.";
  return fmt::format("{} No run is alive that wants {}, so run `ethidx retry`.", marked,
                     without_run < requeued ? fmt::format("{} of them", without_run) : "their blocks");
}

}  // namespace

net::ServerReply add_endpoint(const Call& call) {
  json::object body =
      body_of(call, {"url", "chain_id", "name", "active", "headers", "slots", "rate", "daily_calls"});
  const EndpointConfig endpoint = endpoint_in(call, body);
  const ChainId chain_id = chain_for(call, body["chain_id"]);
  const auto id = store::add_endpoint(call.db, chain_id, endpoint);
  if (!id)
    throw Problem(conflict, "the chain has an endpoint with that URL; switch it on, or remove it first");
  if (query::count_added_endpoints(call.db, chain_id) > most_endpoints)
    throw Problem(conflict, "{} endpoints have been added to the chain; remove one first", most_endpoints);
  return endpoint_reply(call, *id, 201);
}

net::ServerReply switch_endpoint(const Call& call) {
  const json::value active = body_of(call, {"active"})["active"];
  if (!active.is_bool()) throw Problem(bad_request, "`active` must be true or false");
  if (!store::switch_endpoint(call.db, call.id, active.get_bool()))
    throw Problem(not_found, "there is no endpoint {}", call.id);
  return endpoint_reply(call, call.id, 200);
}

net::ServerReply remove_endpoint(const Call& call) {
  if (!store::remove_endpoint(call.db, call.id)) throw Problem(not_found, "there is no endpoint {}", call.id);
  return {204};
}

net::ServerReply retry_dead_tasks(const Call& call) {
  const auto ids = ids_in(body_of(call, {"ids"}));
  const auto [requeued, without_run] = query::requeue_dead_tasks(call.db, call.chain(), ids);
  if (ids && requeued == 0) throw Problem(not_found, "none of those ids is a dead task now");
  return json_reply({{"requeued", requeued},
                     {"without_run", without_run},
                     {"message", retry_message(requeued, without_run)}});
}

}  // namespace ethidx::api
