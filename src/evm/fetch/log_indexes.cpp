#include "log_indexes.hpp"

namespace ethidx::evm {

bool counts_through_block(std::span<const Log> logs) {
  int64_t next = 0;
  return std::ranges::all_of(logs, [&](const Log& log) { return log.key.log_index == next++; });
}

bool counts_in_each_transaction(std::span<const Log> logs) {
  for (size_t i = 0; i < logs.size(); ++i) {
    const bool goes_on = i > 0 && logs[i - 1].key.transaction_index == logs[i].key.transaction_index;
    if (logs[i].key.log_index != (goes_on ? logs[i - 1].key.log_index + 1 : 0)) return false;
  }
  return !counts_through_block(logs);
}

void count_through_block(std::span<Log> logs) {
  int64_t next = 0;
  for (Log& log : logs) log.key.log_index = next++;
}

bool has_restarting_index(std::span<const Log> logs) {
  const auto restarts = [](const Log& before, const Log& log) {
    return before.key.block_number == log.key.block_number && before.key.log_index <= highest_sound_index &&
           log.key.log_index <= before.key.log_index;
  };
  return std::ranges::adjacent_find(logs, restarts) != logs.end();
}

}  // namespace ethidx::evm
