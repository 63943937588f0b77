#include "runs.hpp"

#include <fmt/chrono.h>

#include "ethidx/abi/function.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/derive/naming.hpp"

namespace ethidx::projection {
namespace {

std::string timestamp_text(int64_t seconds) {
  return fmt::format("{:%F %T}+00", fmt::gmtime(static_cast<std::time_t>(seconds)));
}

/// Nothing if an operand is null, or is no value of its type. The call is then not made.
std::optional<StateQuery> query_of(const ContractCall& call, const PendingRun& run) {
  std::vector<std::string_view> texts;
  const auto add = [&](const ContractCall::Operand& operand) {
    if (operand.input && !run.values[*operand.input]) return false;
    texts.emplace_back(operand.input ? *run.values[*operand.input] : operand.constant);
    return true;
  };
  if (!std::ranges::all_of(call.arguments, add) || !add(call.target)) return std::nullopt;
  const std::optional<Address> contract = parse_hex_as<Address>(texts.back());
  std::optional<Bytes> input = abi::encode_call(call.function, texts);
  if (!contract || !input) return std::nullopt;
  return StateQuery{StateQuery::Kind::call, *contract, std::move(*input), run.at};
}

std::optional<std::string> value_of(const ContractCall& call, const StateAnswer& answer, Params& params) {
  if (!answer || !abi::decode_results(call.results, *answer, params)) return std::nullopt;
  if (params.size() == 1) return std::string(params[0]);
  std::string list = "[";
  for (size_t i = 0; i < params.size(); ++i) {
    const ValueKind kind = derive::kind_of(call.results[i]);
    if (kind == ValueKind::json || kind == ValueKind::boolean) {
      list += params[i];
    } else {
      append_json_string(list, params[i]);
    }
    list += i + 1 < params.size() ? ',' : ']';
  }
  return list;
}

/// For each call, the round in which it is made: the first one after those of the answers that it takes.
std::vector<int> rounds_of(const Handler& handler) {
  const size_t first_answer = handler.inputs.size() - handler.calls.size();
  std::vector<int> rounds;
  for (const ContractCall& call : handler.calls) {
    int round = 0;
    const auto consider = [&](const ContractCall::Operand& operand) {
      if (operand.input >= first_answer) round = std::max(round, rounds[*operand.input - first_answer] + 1);
    };
    consider(call.target);
    std::ranges::for_each(call.arguments, consider);
    rounds.push_back(round);
  }
  return rounds;
}

}  // namespace

bool add_timed_runs(std::span<const Handler> handlers, const PeriodBounds& bounds, ChainAnswers& chain,
                    std::vector<PendingRun>& runs) {
  const BlockRange blocks = bounds.blocks;
  int64_t longest = 1;
  for (const Handler& handler : handlers) {
    if (handler.schedule && !handler.schedule->is_by_time())
      longest = std::max(longest, handler.schedule->count);
  }
  KnownHeaders known = chain.known_headers({blocks.from - longest, blocks.to + 1});
  const bool looks_ahead = bounds.looks_ahead && (chain.has_endpoints() || known.contains(blocks.to + 1));
  const BlockRange heights{blocks.from - (bounds.starts_closed ? 0 : 1), blocks.to + (looks_ahead ? 1 : 0)};
  const ReadHeaders read = [&](const RangeSet& wanted) { chain.read_headers(wanted, known); };

  // After one block come the files that count blocks, and then those of each period of time as it ends.
  std::map<std::tuple<BlockNumber, int64_t, size_t>, PendingRun> timed;
  for (size_t i = 0; i < handlers.size(); ++i) {
    if (!handlers[i].schedule) continue;
    const Schedule& schedule = *handlers[i].schedule;
    const bool by_time = schedule.is_by_time();
    for (const auto& [last, start] : by_time ? ends_by_time(schedule, heights, known, read)
                                             : ends_by_count(schedule, blocks, known, read)) {
      timed[{last.number, by_time ? schedule.start_of(schedule.period_of(start) + 1) : -1, i}] = {
          std::min(blocks.to, last.number + (by_time ? 1 : 0)),
          i,
          std::nullopt,
          {last.number, last.hash},
          {std::to_string(last.number), timestamp_text(last.timestamp_s), to_hex(last.hash),
           timestamp_text(start)}};
    }
  }
  const auto of_events = std::ssize(runs);
  for (auto& [place, run] : timed) runs.push_back(std::move(run));
  std::ranges::inplace_merge(runs, runs.begin() + of_events, {},
                             [](const PendingRun& run) { return run.at.block; });
  return looks_ahead;
}

void add_answers(std::span<const Handler> handlers, ChainAnswers& chain, std::vector<PendingRun>& runs) {
  std::vector<std::vector<int>> rounds;
  int last_round = -1;
  for (const Handler& handler : handlers) {
    for (const int round : rounds.emplace_back(rounds_of(handler))) last_round = std::max(last_round, round);
  }
  for (PendingRun& run : runs) run.values.resize(handlers[run.handler].inputs.size());
  Params params;
  for (int round = 0; round <= last_round; ++round) {
    std::vector<StateQuery> queries;
    std::vector<std::pair<const ContractCall*, std::optional<std::string>*>> places;
    for (PendingRun& run : runs) {
      const std::vector<ContractCall>& calls = handlers[run.handler].calls;
      for (size_t i = 0; i < calls.size(); ++i) {
        std::optional<StateQuery> query =
            rounds[run.handler][i] == round ? query_of(calls[i], run) : std::nullopt;
        if (!query) continue;
        queries.push_back(std::move(*query));
        places.emplace_back(&calls[i], &run.values[run.values.size() - calls.size() + i]);
      }
    }
    for (auto place = places.begin(); const StateAnswer& answer : chain.call(queries)) {
      *place->second = value_of(*place->first, answer, params);
      ++place;
    }
  }
}

}  // namespace ethidx::projection
