#include "aptos_events.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/query/event_rows.hpp"
#include "ethidx/query/lookups.hpp"
#include "routes.hpp"

namespace ethidx::api {
namespace {

template <class Fixed>
std::optional<Fixed> hex_parameter(const Parameters& parameters, const std::string& name) {
  const auto text = parameters.text(name);
  if (!text) return std::nullopt;
  const std::string lower = to_lower(*text);
  const auto bytes = parse_hex_as<Fixed>(lower.starts_with("0x") ? lower : "0x" + lower);
  if (!bytes) throw Problem(bad_request, "`{}` must be 0x and {} hex digits", name, 2 * Fixed().size());
  return bytes;
}

std::optional<std::vector<std::string>> topics_of(const Call& call) {
  const auto event = call.parameters.text("event");
  if (!event) return std::nullopt;
  if (to_lower(*event).starts_with("0x"))
    return {{to_hex(hex_parameter<Hash32>(call.parameters, "event").value())}};
  return query::topics_matching(call.db, *event);
}

std::optional<query::EventKey> cursor_of(const Parameters& parameters) {
  const auto text = parameters.text("cursor");
  if (!text) return std::nullopt;
  const std::vector<std::string_view> parts = split(*text, '.');
  query::EventKey key{};
  for (size_t i = 0; i < key.size(); ++i) {
    const auto number = parts.size() == key.size() ? parse_integer(parts[i]) : std::nullopt;
    if (!number) throw Problem(bad_request, "`cursor` must be the `next` of an earlier page");
    key.at(i) = *number;
  }
  return key;
}

}  // namespace

net::ServerReply get_events(const Call& call) {
  const Parameters& given = call.parameters;
  const BlockRange blocks{given.number("from_block", 0, max_block).value_or(0),
                          given.number("to_block", 0, max_block).value_or(max_block)};
  if (blocks.empty()) throw Problem(bad_request, "`from_block` is above `to_block`");
  auto chain = call.chain();
  if (!chain) chain = query::default_chain(call.db);
  if (chain && !family_of(*chain).has_logs) return get_aptos_events(call, *chain, blocks);

  query::EventSearch search{.blocks = blocks,
                            .contract = hex_parameter<Address>(given, "contract"),
                            .topics = topics_of(call),
                            .transaction = hex_parameter<Hash32>(given, "transaction"),
                            .descending = given.descending(),
                            .after = cursor_of(given),
                            .limit = given.limit(50)};
  boost::json::object page{
      {"chain_id", nullptr}, {"events", boost::json::array()}, {"next", nullptr}, {"note", nullptr}};
  if (!chain) return json_reply(page);
  search.chain_id = *chain;

  const query::FoundEvents found = query::search_events(call.db, search);
  page["chain_id"] = *chain;
  page["events"] = query::load_events(call.db, *chain, found);
  if (const auto& next = found.next)
    page["next"] = fmt::format("{}.{}.{}", (*next)[0], (*next)[1], (*next)[2]);
  if (found.note) page["note"] = *found.note;
  return json_reply(page);
}

}  // namespace ethidx::api
