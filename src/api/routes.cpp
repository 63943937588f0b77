#include "routes.hpp"

#include <boost/json/serialize.hpp>

#include "ethidx/base/text.hpp"
#include "ethidx/query/lookups.hpp"

namespace ethidx::api {

std::optional<ChainId> Call::chain() const {
  const auto name = parameters.text("chain");
  if (!name) return std::nullopt;
  if (const auto found = query::find_chain(db, *name)) return found;
  throw Problem(not_found, "the database holds no chain '{}'", printable(*name, 80));
}

std::optional<int64_t> Call::run() const {
  const auto number = parameters.number("run", 1, INT32_MAX);
  if (number && !query::has_run(db, *number)) throw Problem(not_found, "there is no run {}", *number);
  return number;
}

query::Status Call::status() const {
  const std::optional<ChainId> chosen = chain();
  return query::read_status(db, coverage.get(db), chosen);
}

net::ServerReply json_reply(const boost::json::object& json, int status) {
  return json_text_reply(boost::json::serialize(json), status);
}

net::ServerReply json_text_reply(std::string json, int status) {
  return {status, {{"Content-Type", "application/json"}}, std::move(json)};
}

boost::json::string clean_json_string(std::string_view text) {
  std::string clean;
  append_clean_utf8(clean, text);
  return boost::json::string(clean);
}

}  // namespace ethidx::api
