#pragma once

#include "config_names.hpp"
#include "ethidx/store/catalog/selection.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::cli {

/// What an export is to write, and what it will lack.
struct ExportPlan {
  struct Rows {
    std::string condition;          ///< SQL that is true for them.
    std::set<std::string> filters;  ///< A name for each, which does not depend on its range.
    RangeSet stored;                ///< The blocks of the range that any stream has some of them for.
    RangeSet missing;
    bool are_all = true;  ///< No filter narrows them.
  };

  const store::Table* table = nullptr;
  std::map<ChainId, Rows> rows;
  std::vector<std::string> gaps;  ///< As messages.
  std::map<ChainId, RangeSet>
      removed;  ///< The missing blocks that were removed on purpose, and are not among those.
};

/// The table that the settings choose.
TaskCode exported_task(const Invocation& invocation);

/// Resolves the flags and the file's streams against what is stored. Throws UsageError.
ExportPlan plan_export(pg::Connection& db, const Invocation& invocation, TaskCode task);

}  // namespace ethidx::cli
