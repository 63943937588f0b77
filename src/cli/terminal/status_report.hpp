#pragma once

#include "ethidx/query/chain_details.hpp"
#include "ethidx/query/status.hpp"

namespace ethidx::cli {

/// What `ethidx status` shows.
struct StatusReport {
  query::Status status;
  std::map<ChainId, query::ChainDetails> details;
};

void print_status_text(const StatusReport& report);
void print_status_json(const StatusReport& report);

}  // namespace ethidx::cli
