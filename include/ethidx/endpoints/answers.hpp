#pragma once

#include "ethidx/model/chain_source.hpp"

namespace ethidx::endpoints {

// An answer is the rows that an endpoint gave for some blocks.

/// Those of `blocks` for which the two give other rows, or other hashes.
RangeSet differing_blocks(const Fetched& one, const Fetched& other, const RangeSet& blocks);

/// The hash that the answer gives the block, if it lists it or has a row of it.
std::optional<Hash32> hash_in(const Fetched& answer, BlockNumber block);
size_t row_count(const Fetched& answer, BlockNumber block);
size_t row_count(const Fetched& answer);

/// Counts of rows.
struct Differences {
  int64_t missing = 0;
  int64_t extra = 0;
  int64_t altered = 0;
};

Differences differences_in(const Fetched& answer, const Fetched& truth, BlockNumber block);

/// How an answer falls short of one that receipts have proved.
enum class Fault {
  none,
  numbering,         ///< The rows are the same but for their log indexes, in which honest clients differ.
  transaction_hash,  ///< No receipts root covers it, so the proof does not show which is right.
  other_block,       ///< The rows are of another fork.
  omission,
  forgery,  ///< It has a row that the block lacks.
};

Fault fault_in(const Fetched& answer, const Fetched& proved, BlockNumber block);

/// Gives `answer` the rows and the hash that `other` has for `block`.
void take_block(Fetched& answer, const Fetched& other, BlockNumber block);

/// `more` must be of later blocks.
void append(Fetched& answer, Fetched more);

}  // namespace ethidx::endpoints
