#pragma once

#include <simdjson.h>

#include "ethidx/model/move.hpp"

// Each throws Refused if the reply is not of that shape.

namespace ethidx::aptos {

using Json = simdjson::dom::element;

[[noreturn]] void refuse_malformed(std::string_view key);

Json member(Json object, std::string_view key);
std::string_view text_at(Json object, std::string_view key);
/// A u64 that fits a bigint, which comes as a decimal string.
int64_t number_at(Json object, std::string_view key);
/// The same for a version or a count of events.
int64_t position_at(Json object, std::string_view key);
std::string address_at(Json object, std::string_view key);
simdjson::dom::array list_in(Json value);

/// Of an event.
HandleId handle_of(Json event);

}  // namespace ethidx::aptos
