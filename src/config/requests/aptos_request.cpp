#include "ethidx/config/aptos_request.hpp"

#include "ethidx/aptos/names.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::config {
namespace {

std::string read_address(const Value& value) {
  if (auto address = aptos::long_address(trim(value.text))) return std::move(*address);
  throw value.wrong("'{}' is not an Aptos address; give 0x and up to 64 hex digits",
                    printable(value.text, 80));
}

std::string read_struct(const Value& value) {
  if (auto tag = aptos::parse_struct_tag(value.text)) return std::move(*tag);
  throw value.wrong("'{}' is not a Move struct; write it as 0x1::module::Name", printable(value.text, 160));
}

/// Returns nothing if the value is `word`, such as "latest".
std::optional<int64_t> read_sequence_number(const Value& value, std::string_view word) {
  const std::string text = to_lower(trim(value.text));
  if (text == word) return std::nullopt;
  if (text.find_first_not_of("0123456789_,.km") == std::string::npos && !text.empty())
    return parse_block_expression(value).amount;
  throw value.wrong("for a handle, give a sequence number or {}", word);
}

HandleRequest read_handle(const Settings& settings, const Value& place) {
  for (const OptionName name : OptionNames{"event", "address"}) {
    if (const auto value = settings.find(name))
      throw value->wrong("a handle has events of one type; give this a stream of its own");
  }
  if (!settings.has("stream")) throw place.wrong("put it in a stream of its own, [streams.NAME]");
  const auto part = [&](OptionName name) {
    if (auto value = settings.find(name)) return std::move(*value);
    throw place.wrong("it needs `{}`, besides the others of account, struct and field", name.member());
  };
  const Value field = part("handle.field");
  if (!aptos::is_identifier(field.text))
    throw field.wrong("'{}' is not the name of a field", printable(field.text, 80));

  HandleRequest request{
      {read_address(part("handle.account")), read_struct(part("handle.struct")), field.text}, place};
  if (const auto from = settings.find("from")) request.first = read_sequence_number(*from, "earliest");
  if (const auto to = settings.find("to")) request.last = read_sequence_number(*to, "latest");
  if (request.last && request.first > request.last)
    throw place.wrong("the range is reversed: from {} is after to {}; swap them", *request.first,
                      *request.last);
  return request;
}

}  // namespace

bool names_aptos(const Settings& settings) {
  const auto name = settings.find("chain");
  return name && is_aptos(chain_named(trim(name->text)).value_or(Chain{}).id);
}

void refuse_what_is_for_evm(const Settings& settings) {
  for (const OptionName name :
       OptionNames{"account", "only-sent", "topic1", "topic2", "topic3", "abi", "index", "factory"}) {
    if (const auto value = settings.find(name)) throw value->wrong("it does not apply to an Aptos chain");
  }
  for (const Value& task : settings.all("tasks")) {
    if (to_lower(trim(task.text)) != "events") throw task.wrong("an Aptos chain has no task but events");
  }
  if (const auto level = settings.find("verify"); level && level->text != "auto" && level->text != "checked")
    throw level->wrong("an Aptos node's API has no proofs, so the only level is checked");
}

MoveFilter read_move_filter(const Settings& settings) {
  MoveFilter filter;
  for (const Value& event : settings.all("event")) filter.types.insert(read_struct(event));
  for (const Value& address : settings.all("address")) filter.addresses.insert(read_address(address));
  return filter;
}

StreamRequest read_aptos_request(const Settings& settings) {
  refuse_what_is_for_evm(settings);
  StreamRequest request{.filter = {.move = read_move_filter(settings)}, .tasks = {TaskCode::events}};
  if (const auto place = settings.find("handle")) {
    request.handle = read_handle(settings, *place);
    request.filter.move.handle = request.handle->handle;
  }
  return request;
}

Settings versions_for_handle(const Settings& settings) {
  Layer range{{"from", {{"0", "from"}}}};
  if (const auto to = settings.find("to")) range["to"] = {{"latest", to->origin}};
  return Settings({range});
}

}  // namespace ethidx::config
