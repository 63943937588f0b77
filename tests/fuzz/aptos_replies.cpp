// An input is the body of an Aptos node's reply. One with an `error_code` comes with an HTTP error.

#include "aptos/reply.hpp"
#include "aptos/transaction.hpp"
#include "refusals.hpp"

namespace ethidx::fuzz {

void try_input(std::string_view input) {
  static simdjson::dom::parser parser;
  const bool is_error = input.find("error_code") != std::string_view::npos;
  const long status = is_error ? std::array{400, 404, 410, 429, 500}.at(input.size() % 5) : 200;
  const aptos::Reply reply({.status = status, .body = std::string(input)}, endpoint, parser);
  if (const auto& refusal = reply.refusal()) return check_refusal(*refusal);
  may_refuse([&] {
    aptos::timestamp_s_of(reply.json(), 7);
    for (const MoveEvent& event : aptos::events_of(reply.json(), 7, {}))
      expect(is_storable(event.type) && is_storable(event.data), "an event can be stored");
  });
}

}  // namespace ethidx::fuzz
