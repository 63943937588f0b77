#include "multicall.hpp"

#include <boost/json.hpp>

#include "ethidx/abi/function.hpp"
#include "ethidx/base/hex.hpp"

namespace ethidx::contracts {
namespace {

constexpr size_t calls_per_multicall = 100;
// Far more than a getter needs, and too little to build a reply of megabytes.
constexpr int64_t gas_of_plain_call = 1'000'000;

Address multicall_address() {
  return parse_hex_as<Address>("0xca11bde05977b3631167028862be2a173976ca11").value();
}

Bytes aggregate(std::span<const PlainCall> calls) {
  static const abi::Declaration function = abi::parse_declaration("aggregate3((address,bool,bytes)[])");
  boost::json::array list;
  for (const PlainCall& call : calls)
    list.emplace_back(boost::json::array{to_hex(call.contract), true, to_hex(call.input)});
  const std::string text = boost::json::serialize(list);
  return abi::encode_call(function, std::array<std::string_view, 1>{text}).value();
}

// The calls share their gas. One that fails for want of it leaves too little for the rest, so the whole
// fails.
void split_results(const StateAnswer& whole, std::span<std::optional<StateAnswer>> answers) {
  static const abi::Declaration results = abi::parse_declaration("results((bool,bytes)[])");
  Params params;
  if (!whole || !abi::decode_results(results.parameters, *whole, params)) return;
  const boost::json::value list = boost::json::parse(params[0]);
  if (list.as_array().size() != answers.size()) return;
  for (auto answer = answers.begin(); const boost::json::value& result : list.as_array())
    (answer++)->emplace(result.at(0).as_bool() ? parse_hex(result.at(1).as_string()) : std::nullopt);
}

}  // namespace

std::vector<std::optional<StateAnswer>> Multicall::call(std::span<const PlainCall> calls, const StateAt& at) {
  std::vector<std::optional<StateAnswer>> answers(calls.size());
  if (!calls.empty() && is_deployed(at)) call_together(calls, at, answers);
  std::vector<size_t> places;
  std::vector<StateQuery> queries;
  for (size_t i = 0; i < calls.size(); ++i) {
    if (answers[i]) continue;
    places.push_back(i);
    queries.push_back({StateQuery::Kind::call, calls[i].contract, calls[i].input, at, gas_of_plain_call});
  }
  try {
    const auto take = [&](StateReader::Answers& some) {
      for (auto& [index, answer] : some) answers[places[index]].emplace(std::move(answer));
    };
    state_.read_each(queries, take, stop_);
  } catch (const Unanswered&) {
    if (std::ranges::none_of(answers, [](const auto& answer) { return answer.has_value(); })) throw;
  }
  return answers;
}

bool Multicall::is_deployed(const StateAt& at) {
  if (is_deployed_now_ && (at.or_later || !*is_deployed_now_)) return *is_deployed_now_;
  const StateQuery query{StateQuery::Kind::code, multicall_address(), {}, at};
  const bool has_code = !state_.read({&query, 1}, stop_).front().value_or(Bytes()).empty();
  if (at.or_later) is_deployed_now_ = has_code;
  return has_code;
}

void Multicall::call_together(std::span<const PlainCall> calls, const StateAt& at,
                              std::span<std::optional<StateAnswer>> answers) {
  const auto part = [](auto all, size_t index) {
    const auto rest = all.subspan(index * calls_per_multicall);
    return rest.first(std::min(calls_per_multicall, rest.size()));
  };
  std::vector<StateQuery> queries;
  while (queries.size() * calls_per_multicall < calls.size())
    queries.push_back(
        {StateQuery::Kind::call, multicall_address(), aggregate(part(calls, queries.size())), at});
  try {
    const auto take = [&](const StateReader::Answers& wholes) {
      for (const auto& [index, whole] : wholes) split_results(whole, part(answers, index));
    };
    state_.read_each(queries, take, stop_);
  } catch (const Unanswered&) {
    // An endpoint may refuse a call that is this large, and answer its parts.
  }
}

}  // namespace ethidx::contracts
