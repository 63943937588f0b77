#pragma once

#include <simdjson.h>

#include "ethidx/model/log.hpp"
#include "spelling.hpp"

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

/// The value that a reader of spelling.hpp gave.
template <class Value>
Value required(std::optional<Value> value, std::string_view what) {
  if (!value) malformed(what);
  return std::move(*value);
}

/// The hash of a block or a transaction. Unlike a topic, it cannot be empty.
Hash32 expect_hash(simdjson::dom::element json, std::string_view what);
Hash32 expect_hash(simdjson::simdjson_result<simdjson::dom::element> json, std::string_view what);

/// One that is null counts as absent.
std::optional<simdjson::dom::element> member(simdjson::dom::object fields, std::string_view name);

int64_t expect_quantity(simdjson::simdjson_result<simdjson::dom::element> json, std::string_view what);

Log parse_log(simdjson::dom::element json);

}  // namespace ethidx::evm
