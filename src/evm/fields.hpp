#pragma once

#include <simdjson.h>

#include "ethidx/base/hex.hpp"
#include "ethidx/model/log.hpp"
#include "ethidx/model/transaction.hpp"

namespace ethidx::evm {

/// Throws Refused, as a passing fault. `what` is ethidx's own text.
[[noreturn]] void malformed(std::string_view what);

template <class Value>
Value expect(simdjson::simdjson_result<simdjson::dom::element> json, std::string_view what) {
  Value value{};
  if (std::move(json).get(value) != simdjson::SUCCESS) malformed(what);
  return value;
}

template <class Value>
Value expect(simdjson::dom::element json, std::string_view what) {
  return expect<Value>(simdjson::simdjson_result<simdjson::dom::element>(simdjson::dom::element(json)), what);
}

template <class Fixed, class Source>
Fixed expect_hex(Source json, std::string_view what) {
  Fixed bytes{};
  if (!read_hex(expect<std::string_view>(json, what), bytes)) malformed(what);
  return bytes;
}

/// One that is null counts as absent.
std::optional<simdjson::dom::element> member(simdjson::dom::object fields, std::string_view name);

/// A hex quantity, or the plain number that some nodes send in its place.
std::optional<int64_t> quantity_in(simdjson::dom::element json);
std::optional<Uint256> big_quantity_in(simdjson::dom::element json);
int64_t expect_quantity(simdjson::simdjson_result<simdjson::dom::element> json, std::string_view what);

/// Whether PostgreSQL's timestamp can hold it.
bool is_storable_time(int64_t seconds);

Log parse_log(simdjson::dom::element json);

}  // namespace ethidx::evm
