#include <algorithm>
#include <boost/json/parser.hpp>
#include <boost/json/value.hpp>

#include "abi_sources.hpp"
#include "ethidx/base/text.hpp"
#include "scanner.hpp"

namespace ethidx::abi {
namespace {

namespace json = boost::json;

/// An artifact may carry a syntax tree, which nests as deep as the contract's expressions.
constexpr size_t max_json_depth = 2048;

[[noreturn]] void refuse_json(std::string_view content, size_t position, std::string_view cause) {
  const size_t line_start = content.substr(0, position).rfind('\n') + 1;
  throw SyntaxError("line {}, column {}: broken JSON ({})", line_number(content, position),
                    1 + position - line_start, cause);
}

/// Reads the value at `position`, and moves that past it and the white space after it.
json::value take_json(std::string_view content, size_t& position) {
  json::parse_options options;
  options.max_depth = max_json_depth;
  options.allow_comments = true;
  options.allow_trailing_commas = true;
  json::parser parser({}, options);
  json::error_code error;
  position += parser.write_some(content.data() + position, content.size() - position, error);
  if (error) refuse_json(content, position, error.message());
  return parser.release();
}

const json::value* field(const json::value& object, const char* key) {
  const json::value* value = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  return value != nullptr && !value->is_null() ? value : nullptr;
}

std::string_view text_field(const json::value& object, const char* key) {
  const json::value* value = field(object, key);
  if (value == nullptr) return {};
  if (!value->is_string()) throw SyntaxError("`{}` must be a string", key);
  return value->get_string();
}

bool flag_field(const json::value& object, const char* key) {
  const json::value* value = field(object, key);
  if (value != nullptr && !value->is_bool()) throw SyntaxError("`{}` must be true or false", key);
  return value != nullptr && value->get_bool();
}

std::string name_of(const json::value& object) {
  const std::string_view name = text_field(object, "name");
  if (!name.empty() && !is_identifier(name))
    throw SyntaxError("`{}` is not a valid name", printable(name, 60));
  return std::string(name);
}

// An event is turned into text, so that one parser applies the rules and the limits to both forms.
std::string list_text(const json::value& owner, const char* key);

std::string type_text(const json::value& input) {
  constexpr std::string_view tuple = "tuple";
  const std::string_view type = text_field(input, "type");
  if (type.empty()) throw SyntaxError("a parameter has no `type`");
  if (!type.starts_with(tuple) || type.find_first_not_of("[]0123456789", tuple.size()) != type.npos) {
    return to_string(parse_type(type));
  }
  if (field(input, "components") == nullptr) throw SyntaxError("a tuple has no `components`");
  return list_text(input, "components").append(type.substr(tuple.size()));
}

std::string list_text(const json::value& owner, const char* key) {
  const json::value* inputs = field(owner, key);
  if (inputs == nullptr) return "()";
  if (!inputs->is_array()) throw SyntaxError("`{}` must be an array", key);
  std::vector<std::string> parameters;
  for (const json::value& input : inputs->get_array()) {
    const bool indexed = key == std::string_view("inputs") && flag_field(input, "indexed");
    parameters.push_back(type_text(input) + (indexed ? " indexed " : " ") + name_of(input));
  }
  return "(" + join(parameters, ",") + ")";
}

Declaration event_of(const json::value& entry) {
  const std::string name = name_of(entry);
  if (name.empty()) throw SyntaxError("an event has no `name`");
  try {
    const char* const ending = flag_field(entry, "anonymous") ? " anonymous" : "";
    return parse_declaration(name + list_text(entry, "inputs") + ending);
  } catch (const SyntaxError& error) {
    throw SyntaxError("event {}: {}", printable(name, 60), error.what());
  }
}

void add_function(const json::value& entry, AbiContents& found) {
  try {
    found.functions.push_back(parse_declaration(name_of(entry) + list_text(entry, "inputs")));
  } catch (const SyntaxError&) {
    // A library's function may take a type of its own, which no call from outside can encode.
  }
}

void read_any(const json::value& value, AbiContents& found);

void read_entries(const json::array& entries, AbiContents& found) {
  Structs structs;
  for (const json::value& entry : entries) {
    if (entry.is_string()) read_struct(entry.get_string(), structs);
  }
  for (size_t i = 0; i < entries.size(); ++i) {
    try {
      if (entries[i].is_string()) {
        read_statement(entries[i].get_string(), structs, found);
      } else {
        read_any(entries[i], found);
      }
    } catch (const SyntaxError& error) {
      throw SyntaxError("entry {}: {}", i + 1, error.what());
    }
  }
}

/// Etherscan and older solc put the ABI in a string, and Etherscan puts its refusals in the same place.
void read_embedded(std::string_view text, AbiContents& found) {
  if (!trim(text).starts_with('[')) throw SyntaxError("in place of an ABI it says \"{}\"", printable(text));
  try {
    read_json_abi(text, found);
  } catch (const SyntaxError& error) {
    throw SyntaxError("in the string that holds the ABI, {}", error.what());
  }
}

/// solc lists contracts by `file:name`, or by file and then by name.
void read_contracts(const json::value& contracts, AbiContents& found) {
  if (!contracts.is_object()) return;
  const json::value* abi = field(contracts, "abi");
  if (abi != nullptr && !abi->is_object()) return read_any(*abi, found);
  for (const auto& member : contracts.get_object()) read_contracts(member.value(), found);
}

void read_object(const json::value& object, AbiContents& found) {
  for (const char* key : {"abi", "ABI", "result", "output", "compilerOutput"}) {
    if (const json::value* inner = field(object, key)) return read_any(*inner, found);
  }
  if (const json::value* contracts = field(object, "contracts")) return read_contracts(*contracts, found);
  if (text_field(object, "type") == "event") return found.events.push_back(event_of(object));
  // The oldest ABIs leave `type` out of a function.
  const bool has_type = field(object, "type") != nullptr;
  if (has_type ? text_field(object, "type") == "function" : field(object, "inputs") != nullptr)
    return add_function(object, found);
  if (has_type) return;
  throw NoEvents("this JSON object is no ABI entry, and has no `abi`, `contracts` or `result`");
}

void read_any(const json::value& value, AbiContents& found) {
  if (value.is_array()) return read_entries(value.get_array(), found);
  if (value.is_string()) return read_embedded(value.get_string(), found);
  if (value.is_object()) return read_object(value, found);
  throw SyntaxError("expected an ABI or one of its entries, not a number, a boolean or null");
}

}  // namespace

void read_json_abi(std::string_view content, AbiContents& found) {
  size_t position = 0;
  const json::value value = take_json(content, position);
  if (!trim(content.substr(position)).empty()) refuse_json(content, position, "text follows its end");
  read_any(value, found);
}

void read_solc_console(std::string_view content, AbiContents& found) {
  for (size_t position = 0; (position = content.find(solc_banner, position)) != content.npos;) {
    const bool starts_line = position == 0 || content[position - 1] == '\n';
    position += solc_banner.size();
    if (starts_line) read_any(take_json(content, position), found);
  }
}

}  // namespace ethidx::abi
