#pragma once

#include "config_names.hpp"
#include "ethidx/store/coverage/selection_coverage.hpp"

namespace ethidx::cli {

/// A `--from` and a `--to`, both optional, that are resolved against what is stored and ask no endpoint.
class ExportRange {
 public:
  struct Ends {
    std::optional<BlockNumber> from;
    std::optional<BlockNumber> to;
  };

  ExportRange(const Settings& settings, const CommandLine& line);

  [[nodiscard]] bool has_number() const;
  [[nodiscard]] Ends resolve(pg::Connection& db, const Chain& chain, TaskCode task,
                             const store::SelectionCoverage& coverage) const;

 private:
  std::optional<BlockExpression> from_;
  std::optional<BlockExpression> to_;
};

}  // namespace ethidx::cli
