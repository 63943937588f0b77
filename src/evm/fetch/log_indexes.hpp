#pragma once

#include "ethidx/model/log.hpp"

namespace ethidx::evm {

// No root covers `logIndex`. It should count through the block, but some nodes start again in each
// transaction, in their receipts, in their searches, or in both.

/// Some nodes underflow, to indexes just below 2^32.
constexpr int64_t highest_sound_index = int64_t{1} << 31;

// These take all the logs of one block, in order.

bool counts_through_block(std::span<const Log> logs);
/// False where that is the same as counting through the block.
bool counts_in_each_transaction(std::span<const Log> logs);
void count_through_block(std::span<Log> logs);

/// Whether an index fails to rise from one transaction to the next, among any logs in chain order.
bool has_restarting_index(std::span<const Log> logs);

}  // namespace ethidx::evm
