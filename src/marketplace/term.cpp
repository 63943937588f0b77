#include "term.hpp"

#include <algorithm>

#include "ethidx/base/text.hpp"
#include "ethidx/derive/naming.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::marketplace {
namespace {

std::string_view described(Sort sort) {
  switch (sort) {
    case Sort::number: return "a number";
    case Sort::boolean: return "true or false";
    case Sort::address: return "an address";
    case Sort::bytes: return "bytes";
    case Sort::hashed_text: return "the hash of an indexed string";
    default: return "text";
  }
}

Sort sort_of(const abi::Type& type) {
  switch (type.kind) {
    case abi::Kind::address: return Sort::address;
    case abi::Kind::boolean: return Sort::boolean;
    case abi::Kind::string: return Sort::text;
    case abi::Kind::bytes:
    case abi::Kind::fixed_bytes:
    case abi::Kind::function: return Sort::bytes;
    default: return Sort::number;
  }
}

size_t position_in(const std::vector<std::string>& names, std::string_view name, std::string_view owner,
                   const Entry& place) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<size_t>(found - names.begin());
  const auto nearest = nearest_word(name, names);
  throw place.wrong("{} has no field '{}'; {}", owner, name,
                    nearest ? fmt::format("did you mean '{}'?", *nearest) : "it has " + join(names, ", "));
}

/// Of an array's element or a tuple's component. Either may be given by its number.
size_t position_in(const abi::Type& type, std::string_view step, std::string_view owner, const Entry& place) {
  if (type.children.empty()) throw place.wrong("{} is one value, so it has no field '{}'", owner, step);
  const auto number = parse_integer(step);
  if (!number && type.is_array()) throw place.wrong("{0} is an array; choose an element, as in {0}.0", owner);
  if (!number) return position_in(type.component_names, step, owner, place);
  const size_t size = type.kind == abi::Kind::array ? abi::max_array_length
                      : type.is_array()             ? type.length
                                                    : type.children.size();
  if (static_cast<size_t>(*number) >= size)
    throw place.wrong("{} has no element {}; the first is 0", owner, step);
  return static_cast<size_t>(*number);
}

}  // namespace

std::string literal(std::string_view text) {
  std::string clean;
  append_clean_utf8(clean, text);
  std::string quoted;
  // The engine reads a file's event from its lines, wherever they are.
  for (const char letter : pg::quote_literal(clean)) {
    if (letter == '\n' || letter == '\r') {
      quoted += letter == '\n' ? "\\n" : "\\r";
    } else {
      quoted += letter;
    }
  }
  return quoted;
}

void require_sort(const Term& term, Sort wanted, const Entry& place) {
  if (term.sort != wanted && term.sort != Sort::unknown)
    throw place.wrong("it needs {}, but this is {}", described(wanted), described(term.sort));
}

Term evm_field(const abi::Declaration& event, std::string_view path, const Entry& place) {
  const std::vector<std::string_view> steps = split(path, '.');
  const std::vector<std::string> names = derive::parameter_keys(event);
  if (path == "contract_address" && std::ranges::find(names, path) == names.end())
    return {"event.contract_address", Sort::address};

  const size_t index = position_in(names, steps.front(), event.name, place);
  const abi::Parameter& parameter = event.parameters[index];
  std::string sql = fmt::format("event.param_{}", index + 1);
  std::string owner(steps.front());
  if (parameter.indexed && !parameter.type.is_word()) {
    if (steps.size() > 1) throw place.wrong("{} is indexed, so the log has only its hash", owner);
    return {sql, parameter.type.kind == abi::Kind::string ? Sort::hashed_text : Sort::bytes};
  }
  const abi::Type* type = &parameter.type;
  for (size_t i = 1; i < steps.size(); ++i) {
    const size_t position = position_in(*type, steps[i], owner, place);
    type = type->is_array() ? &type->element() : &type->children[position];
    sql += fmt::format(" {} {}", i + 1 == steps.size() ? "->>" : "->", position);
    owner += fmt::format(".{}", steps[i]);
  }
  if (!type->children.empty()) {
    const bool has_names = !type->is_array() && !type->component_names.front().empty();
    throw place.wrong("{0} has several values; choose one, as in {0}.{1}", owner,
                      has_names ? type->component_names.front() : "0");
  }
  return {fmt::format("({})::text", sql), sort_of(*type)};
}

Term move_field(std::string_view path) {
  std::vector<std::string> steps;
  for (const std::string_view step : split(path, '.')) steps.push_back(literal(step));
  return {fmt::format("move_field(event.data, ARRAY[{}])", join(steps, ", "))};
}

Term joined(const std::vector<Term>& parts) {
  if (parts.size() == 1) return parts.front();
  std::vector<std::string> escaped;
  escaped.reserve(parts.size());
  for (const Term& part : parts) escaped.push_back(fmt::format("key_part({})", part.sql));
  return {fmt::format("({})", join(escaped, " || '/' || ")), Sort::text};
}

}  // namespace ethidx::marketplace
