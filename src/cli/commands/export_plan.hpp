#pragma once

#include "config_names.hpp"
#include "ethidx/store/catalog/selection.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::cli {

/// What an export is to write, and what it will lack.
struct ExportPlan {
  const store::Table* table = nullptr;
  std::map<ChainId, std::string> rows;  ///< For each chain, SQL that is true for them.
  std::vector<std::string> gaps;        ///< As messages.
};

/// The table that the settings choose.
TaskCode exported_task(const Invocation& invocation);

/// Resolves the flags and the file's streams against what is stored. Throws UsageError.
ExportPlan plan_export(pg::Connection& db, const Invocation& invocation, TaskCode task);

}  // namespace ethidx::cli
