#pragma once

#include "ethidx/abi/declaration.hpp"
#include "ethidx/model/log.hpp"

namespace ethidx::abi {

/// Another protocol's event with the topics of one in the library, and the values that give it away.
class Lookalike {
 public:
  /// Reads `Paid(uint256 indexed time, uint256 mode) where time=10..20 mode=1..2`. Throws SyntaxError.
  explicit Lookalike(std::string_view text);

  [[nodiscard]] const Declaration& declaration() const { return declaration_; }
  /// Whether the log fits it, with every value in its bounds.
  [[nodiscard]] bool matches(const LogBody& log) const;

 private:
  struct Bounds {
    size_t place = 0;
    int64_t least = 0;
    int64_t most = 0;
  };

  Declaration declaration_;
  std::vector<Bounds> bounds_;
};

}  // namespace ethidx::abi
