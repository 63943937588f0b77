#include "aptos_events.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/query/aptos_search.hpp"

namespace ethidx::api {
namespace {

constexpr size_t address_digits = 64;

std::optional<std::string> hex_parameter(const Parameters& given, const std::string& name,
                                         size_t least_digits) {
  const std::optional<std::string> text = given.text(name);
  if (!text) return std::nullopt;
  const std::string digits = to_lower(*text).substr(to_lower(*text).starts_with("0x") ? 2 : 0);
  if (digits.size() < least_digits || digits.size() > address_digits ||
      digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Problem(bad_request, "`{}` must be 0x and {}{} hex digits", name,
                  least_digits < address_digits ? "up to " : "", address_digits);
  }
  return "0x" + digits;
}

std::optional<query::AptosKey> aptos_cursor_of(const Parameters& given) {
  const std::optional<std::string> cursor = given.text("cursor");
  if (!cursor) return std::nullopt;
  const std::vector<std::string_view> parts = split(*cursor, '.');
  const std::optional<int64_t> version = parse_integer(parts.front());
  const std::optional<int64_t> index = parse_integer(parts.back());
  if (parts.size() != 2 || !version || !index)
    throw Problem(bad_request, "`cursor` must be the `next` of an earlier page");
  return query::AptosKey{*version, *index};
}

}  // namespace

net::ServerReply get_aptos_events(const Call& call, ChainId chain_id, BlockRange versions) {
  const Parameters& given = call.parameters;
  const query::AptosSearch search{.chain_id = chain_id,
                                  .versions = versions,
                                  .account = hex_parameter(given, "contract", 1),
                                  .event = given.text("event"),
                                  .transaction = hex_parameter(given, "transaction", address_digits),
                                  .descending = given.descending(),
                                  .after = aptos_cursor_of(given),
                                  .limit = given.limit(50)};
  return json_text_reply(query::search_aptos_events(call.db, search));
}

}  // namespace ethidx::api
