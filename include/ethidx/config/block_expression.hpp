#pragma once

#include "ethidx/config/settings.hpp"

namespace ethidx::config {

/// What `--from` and `--to` take.
struct BlockExpression {
  enum class Kind {
    number,
    latest,     ///< Less `amount`.
    finalized,  ///< Less `amount`.
    date,       ///< `amount` is its first second, in Unix time.
    count,      ///< That many blocks in all.
  };
  Kind kind = Kind::number;
  int64_t amount = 0;

  bool operator==(const BlockExpression&) const = default;
};

BlockExpression parse_block_expression(const Value& value);

}  // namespace ethidx::config
