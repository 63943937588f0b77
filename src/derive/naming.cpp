#include "ethidx/derive/naming.hpp"

#include <algorithm>

namespace ethidx::derive {
namespace {

// What a long event name leaves of its ABI's name.
constexpr size_t shortest_cut_source = 20;

bool is_upper(char letter) {
  return letter >= 'A' && letter <= 'Z';
}

bool is_lower(char letter) {
  return letter >= 'a' && letter <= 'z';
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

std::vector<std::string> parameter_names(const abi::Declaration& event, std::set<std::string> taken,
                                         size_t most_bytes) {
  std::vector<std::string> names(event.parameters.size());
  std::vector<std::string*> given;
  std::vector<std::string*> made_up;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string& name = event.parameters[i].name;
    names[i] = name.empty() ? fmt::format("param_{}", i + 1) : name;
    (name.empty() ? made_up : given).push_back(&names[i]);
  }
  make_distinct(given, taken, most_bytes);
  make_distinct(made_up, taken, most_bytes);
  return names;
}

}  // namespace

std::string snake_case(std::string_view name, std::string_view if_empty) {
  std::string words;
  for (size_t i = 0; i < name.size(); ++i) {
    const char letter = name[i];
    if (!is_upper(letter) && !is_lower(letter) && !is_digit(letter)) continue;
    const char before = i == 0 ? ' ' : name[i - 1];
    const bool follows_word = is_lower(before) || is_digit(before);
    const bool starts_word = is_upper(before)
                                 ? is_upper(letter) && i + 1 < name.size() && is_lower(name[i + 1])
                                 : is_upper(letter) || !follows_word;
    if (starts_word && !words.empty()) words += '_';
    words += is_upper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return words.empty() ? std::string(if_empty) : words;
}

std::string views_schema(std::string_view schema) {
  return schema == "public" ? "decoded" : fmt::format("{}_decoded", schema);
}

std::string plain_view_name(std::string_view source, std::string_view event) {
  const std::string ending = "_" + snake_case(event, "event");
  const size_t room = longest_sql_name - std::min(ending.size(), longest_sql_name - shortest_cut_source);
  return (snake_case(source, "abi").substr(0, room) + ending).substr(0, longest_sql_name);
}

void make_distinct(const std::vector<std::string*>& names, std::set<std::string>& taken, size_t most_bytes) {
  // The free names go first, so that a numbered one never takes what another is really called.
  std::vector<std::string*> repeated;
  for (std::string* name : names) {
    name->resize(std::min(name->size(), most_bytes));
    if (!taken.insert(*name).second) repeated.push_back(name);
  }
  for (std::string* name : repeated) {
    const std::string stem = *name;
    for (int number = 2; !taken.insert(*name).second; ++number) {
      const std::string ending = fmt::format("_{}", number);
      *name = stem.substr(0, most_bytes - ending.size()) + ending;
    }
  }
}

ValueKind kind_of(const abi::Parameter& parameter) {
  if (parameter.indexed && !parameter.type.is_word()) return ValueKind::word;
  switch (parameter.type.kind) {
    case abi::Kind::boolean: return ValueKind::boolean;
    case abi::Kind::address:
    case abi::Kind::fixed_bytes:
    case abi::Kind::function: return ValueKind::word;
    case abi::Kind::bytes:
    case abi::Kind::string: return ValueKind::text;
    default: return parameter.type.is_word() ? ValueKind::number : ValueKind::json;
  }
}

std::vector<std::string> parameter_keys(const abi::Declaration& event) {
  return parameter_names(event, {}, SIZE_MAX);
}

std::vector<std::string> parameter_columns(const abi::Declaration& event) {
  std::set<std::string> taken;
  for (const std::string_view column : identifying_columns) taken.emplace(column);
  return parameter_names(event, std::move(taken), longest_sql_name);
}

}  // namespace ethidx::derive
