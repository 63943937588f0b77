#include "trace_rows.hpp"

#include <re2/re2.h>

#include "ethidx/base/text.hpp"
#include "trace_checks.hpp"

namespace ethidx::evm {
namespace {

constexpr std::string_view revert_error = "execution reverted";
constexpr std::string_view no_funds = "insufficient balance for transfer";
constexpr std::string_view too_deep = "max call depth exceeded";

/// Which addresses are precompiles depends on the chain and the fork, so all from 0x01 to 0x1ff count.
bool is_precompile(const std::optional<Address>& address) {
  return address && *address != Address{} && address->at(sizeof(Address) - 2) <= 1 &&
         std::all_of(address->begin(), address->end() - 2, [](uint8_t one) { return one == 0; });
}

/// A delegate call repeats its parent's value in some tracers, and has none in others.
Uint256 value_of(const Frame& frame) {
  return frame.type == "delegatecall" || frame.type == "staticcall" ? Uint256{}
                                                                    : frame.value.value_or(Uint256{});
}

/// Flat traces have no figure for a call that failed, but only a revert gives gas back.
std::optional<int64_t> gas_used_by(const Frame& frame, const std::optional<std::string>& error) {
  if (!error) return frame.gas_used.value_or(0);
  if (error == revert_error) return frame.gas_used;
  return error == no_funds || error == too_deep ? 0 : frame.gas;
}

}  // namespace

std::string usual_error(std::string_view words) {
  static const std::array<std::pair<RE2, std::string_view>, 10> usual{{
      {"(?i)revert", revert_error},
      {"(?i)out ?of ?gas|OOG", "out of gas"},
      {"(?i)jump", "invalid jump destination"},
      {"(?i)opcode|bad instruction", "invalid opcode"},
      {"(?i)stack ?underflow", "stack underflow"},
      {"(?i)stack ?(overflow|limit)|out of stack", "stack limit reached"},
      {"(?i)write protection|static", "write protection"},
      {"(?i)insufficient (balance|funds)|out ?of ?funds", no_funds},
      {"(?i)depth|too ?deep", too_deep},
      {"(?i)out of bounds|out ?of ?offset", "return data out of bounds"},
  }};
  for (const auto& [pattern, meaning] : usual) {
    if (RE2::PartialMatch(std::string(words), pattern)) return std::string(meaning);
  }
  return to_lower(words);
}

std::vector<Trace> rows_of(CallTree tree, const Transaction& transaction) {
  std::vector<Frame>& frames = tree.frames;
  if (is_unrun_deposit(frames.front(), transaction)) {
    frames = {{0,
               transaction.to ? "call" : "create",
               transaction.from,
               transaction.to,
               transaction.value,
               transaction.input,
               {},
               {},
               {},
               "failed deposit"}};
  }
  struct Open {
    size_t row = 0;
    int32_t children = 0;
  };
  std::vector<Open> open;
  std::vector<Trace> rows;
  for (size_t i = 0; i < frames.size(); ++i) {
    Frame& frame = frames[i];
    const bool has_children = i + 1 < frames.size() && frames[i + 1].depth > frame.depth;
    // Most flat traces leave these out.
    if (i > 0 && is_precompile(frame.to) && frame.type != "selfdestruct" && value_of(frame) == Uint256{} &&
        !has_children)
      continue;
    Trace row{.block_number = transaction.block_number,
              .transaction_index = transaction.index,
              .index = static_cast<int32_t>(rows.size()),
              .block_hash = transaction.block_hash,
              .transaction_hash = transaction.hash,
              .timestamp_s = transaction.timestamp_s,
              .type = frame.type,
              .from = frame.from.value_or(Address{}),
              .to = frame.to,
              .value = value_of(frame),
              .input = std::move(frame.input),
              .reverted = frame.error.has_value()};
    if (frame.error) row.error = usual_error(*frame.error);
    row.gas_used = i == 0 ? transaction.outcome.gas_used : gas_used_by(frame, row.error);
    if (row.is_creation() && row.error) row.to.reset();
    // Some flat traces name the caller as the receiver of a CALLCODE, which pays itself, and cut its output.
    if (row.type == "callcode") {
      row.to = row.from;
    } else if (!row.error || row.error == revert_error) {
      row.output = std::move(frame.output);
    }

    open.resize(frame.depth);
    if (!open.empty()) {
      const Trace& parent = rows[open.back().row];
      row.path = parent.path;
      row.path.push_back(open.back().children++);
      row.reverted |= parent.reverted;
    }
    open.push_back({rows.size()});
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace ethidx::evm
