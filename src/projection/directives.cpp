#include "ethidx/projection/directives.hpp"

#include <re2/re2.h>

#include <chrono>

#include "ethidx/abi/function.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/base/time.hpp"
#include "ethidx/derive/naming.hpp"

namespace ethidx::projection {
namespace {

constexpr int64_t seconds_per_week = 7 * seconds_per_day;
// Unix time starts on a Thursday, and a week on a Monday.
constexpr int64_t seconds_of_first_week_before_1970 = 3 * seconds_per_day;
constexpr std::chrono::year_month first_month = std::chrono::year(1970) / 1;

/// Splits at each `separator` that is outside all brackets and quotes.
std::vector<std::string_view> split_outside(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    const char letter = i < text.size() ? text[i] : separator;
    if (quote != 0 && i < text.size()) {
      if (letter == quote) quote = 0;
    } else if (letter == '\'' || letter == '"') {
      quote = letter;
    } else if (letter == separator && (depth == 0 || i == text.size())) {
      parts.push_back(trim(text.substr(start, i - start)));
      start = i + 1;
    } else {
      depth +=
          static_cast<int>(letter == '(' || letter == '[') - static_cast<int>(letter == ')' || letter == ']');
    }
  }
  return parts;
}

bool is_enclosed(std::string_view text, char quote) {
  return text.size() >= 2 && text.front() == quote && text.back() == quote;
}

std::optional<std::string> constant_in(std::string_view text) {
  static const RE2 literal(R"(true|false|-?\d.*|\[.*)");
  if (!is_enclosed(text, '\''))
    return RE2::FullMatch(std::string(text), literal) ? std::optional(std::string(text)) : std::nullopt;
  std::string inner(text.substr(1, text.size() - 2));
  RE2::GlobalReplace(&inner, "''", "'");
  return inner;
}

size_t place_of_input(std::string_view name, std::span<const Input> inputs) {
  if (name.starts_with("event.")) name.remove_prefix(name.find('.') + 1);
  if (is_enclosed(name, '"')) name = name.substr(1, name.size() - 2);
  const auto found = std::ranges::find(inputs, name, &Input::name);
  if (found != inputs.end()) return static_cast<size_t>(found - inputs.begin());
  std::vector<std::string> names;
  std::ranges::transform(inputs, std::back_inserter(names), &Input::name);
  const auto nearest = nearest_word(name, names);
  throw Error("'{}' is no column of the event, earlier call or constant; {}", printable(name, 80),
              nearest ? fmt::format("did you mean {}?", *nearest) : "there are " + join(names, ", "));
}

ContractCall::Operand read_operand(std::string_view text, const abi::Type& type,
                                   std::span<const Input> inputs) {
  if (std::optional<std::string> constant = constant_in(text)) {
    if (abi::encode_call({"f", {{type}}}, std::array<std::string_view, 1>{*constant}))
      return {std::nullopt, *constant};
    throw Error("{} is no value of the type {}", printable(text, 80), abi::to_string(type));
  }
  const size_t place = place_of_input(text, inputs);
  const ValueKind wanted = derive::kind_of({type});
  const std::optional<ValueKind> given = inputs[place].kind;
  if (given == wanted || (given == ValueKind::word && type.kind == abi::Kind::bytes)) return {place};
  throw Error("{} cannot be given as {}", inputs[place].name, abi::to_string(type));
}

void read_argument(std::string_view text, std::span<const Input> inputs, ContractCall& call) {
  const std::string_view type = split_outside(text, ' ').front();
  const std::string_view operand = trim(text.substr(type.size()));
  if (operand.empty())
    throw Error("'{}' needs a type and a value, as in `address owner` or `uint256 1`", printable(text, 80));
  const abi::Declaration typed = abi::parse_declaration(fmt::format("f({})", type));
  if (typed.parameters.size() != 1) throw Error("'{}' is not a type", printable(type, 80));
  call.function.parameters.push_back({typed.parameters.front().type});
  call.arguments.push_back(read_operand(operand, call.function.parameters.back().type, inputs));
}

}  // namespace

int64_t Schedule::period_of(int64_t time) const {
  if (unit == Unit::weeks) return (time + seconds_of_first_week_before_1970) / seconds_per_week / count;
  if (unit != Unit::months) return time / count;
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(time / seconds_per_day))};
  return (date.year() / date.month() - first_month).count() / count;
}

int64_t Schedule::start_of(int64_t period) const {
  if (unit == Unit::weeks) return period * count * seconds_per_week - seconds_of_first_week_before_1970;
  if (unit != Unit::months) return period * count;
  return std::chrono::sys_days((first_month + std::chrono::months(period * count)) / 1)
             .time_since_epoch()
             .count() *
         seconds_per_day;
}

Schedule parse_schedule(std::string_view text) {
  using enum Schedule::Unit;
  static const RE2 form(R"((?i)([1-9]\d{0,8})?\s*([a-z]+?)s?)");
  static const std::map<std::string, Schedule> units{
      {"block", {blocks}},       {"minute", {seconds, 60}},
      {"hour", {seconds, 3600}}, {"day", {seconds, seconds_per_day}},
      {"week", {weeks}},         {"month", {months}}};
  std::string count;
  std::string unit;
  if (!RE2::FullMatch(std::string(text), form, &count, &unit) || !units.contains(to_lower(unit))) {
    throw Error(
        "'{}' is no period; write a number of blocks, minutes, hours, days, weeks or months, as in `1 hour`",
        printable(text, 60));
  }
  Schedule schedule = units.at(to_lower(unit));
  schedule.count *= parse_integer(count).value_or(1);
  return schedule;
}

Input input_for(std::string name, ValueKind kind) {
  const std::string_view type = kind == ValueKind::number    ? "numeric"
                                : kind == ValueKind::boolean ? "boolean"
                                : kind == ValueKind::json    ? "jsonb"
                                                             : "text";
  return {std::move(name), type, kind};
}

Input ContractCall::result() const {
  return input_for(name, results.size() == 1 ? derive::kind_of(results.front()) : ValueKind::json);
}

ContractCall parse_contract_call(std::string_view text, std::span<const Input> inputs) {
  static const RE2 form(
      R"(([A-Za-z_]\w{0,62})\s*=\s*([^\s(]+)\.([A-Za-z_$][\w$]*)\s*\((.*)\)\s*(?:(?:external|public|view|pure)\s+)*)"
      R"(returns\s*(\(.+\))\s*;?)");
  ContractCall call;
  std::string target;
  std::string arguments;
  std::string results;
  std::string line(text);
  std::ranges::replace(line, '\t', ' ');
  if (!RE2::FullMatch(line, form, &call.name, &target, &call.function.name, &arguments, &results))
    throw Error("write a call as `name = contract_address.balanceOf(address owner) returns (uint256)`");
  if (call.name == "projection" || call.name == "chain_id" ||
      std::ranges::count(inputs, call.name, &Input::name) > 0)
    throw Error("the event has a column {} already; give the call another name", call.name);
  call.target = read_operand(target, abi::parse_type("address"), inputs);
  if (!trim(arguments).empty()) {
    for (const std::string_view argument : split_outside(arguments, ','))
      read_argument(argument, inputs, call);
  }
  // Solidity's own text says where a value lives, which is no part of its type.
  RE2::GlobalReplace(&results, R"(\s(memory|calldata)\b)", "");
  call.results = abi::parse_declaration("results" + results).parameters;
  if (call.results.empty() || std::ranges::any_of(call.results, &abi::Parameter::indexed))
    throw Error("give the types that {} returns, as in `returns (uint256)`", call.function.name);
  return call;
}

}  // namespace ethidx::projection
