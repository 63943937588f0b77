#include "fields.hpp"

#include <fmt/core.h>

#include "ethidx/aptos/names.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/model/refusal.hpp"

namespace ethidx::aptos {

void refuse_malformed(std::string_view key) {
  throw Refused(RefusalKind::passing, fmt::format("the reply has no valid `{}`", key));
}

Json member(Json object, std::string_view key) {
  Json value;
  if (object[key].get(value) != simdjson::SUCCESS) refuse_malformed(key);
  return value;
}

std::string_view text_at(Json object, std::string_view key) {
  std::string_view text;
  if (object[key].get(text) != simdjson::SUCCESS) refuse_malformed(key);
  return text;
}

int64_t number_at(Json object, std::string_view key) {
  const std::optional<int64_t> number = parse_integer(text_at(object, key));
  if (!number || *number < 0) refuse_malformed(key);
  return *number;
}

int64_t position_at(Json object, std::string_view key) {
  const int64_t position = number_at(object, key);
  if (position >= max_block) refuse_malformed(key);
  return position;
}

std::string address_at(Json object, std::string_view key) {
  std::optional<std::string> address = long_address(text_at(object, key));
  if (!address) refuse_malformed(key);
  return std::move(*address);
}

simdjson::dom::array list_in(Json value) {
  simdjson::dom::array list;
  if (value.get(list) != simdjson::SUCCESS) throw Refused(RefusalKind::passing, "the reply is not a list");
  return list;
}

HandleId handle_of(Json event) {
  const Json guid = member(event, "guid");
  return {address_at(guid, "account_address"), number_at(guid, "creation_number")};
}

}  // namespace ethidx::aptos
