#pragma once

#include "ethidx/config/settings.hpp"

namespace ethidx::config {

/// What `--from` and `--to` take.
struct BlockExpression {
  enum class Kind {
    number,
    latest,      ///< Less `amount`.
    finalized,   ///< Less `amount`.
    date,        ///< `amount` is its first second, in Unix time.
    count,       ///< That many blocks in all.
    age,         ///< `amount` seconds before now.
    deployment,  ///< Of the first of the stream's contracts.
  };
  Kind kind = Kind::number;
  int64_t amount = 0;

  [[nodiscard]] bool is_time() const { return kind == Kind::date || kind == Kind::age; }
  /// For a time: the first second of a range that starts with it, in Unix time.
  [[nodiscard]] int64_t first_second() const;
  /// The same for the second after a range that ends with it.
  [[nodiscard]] int64_t second_after() const;

  bool operator==(const BlockExpression&) const = default;
};

BlockExpression parse_block_expression(const Value& value);

}  // namespace ethidx::config
