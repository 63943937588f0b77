#pragma once

#include "chain_run.hpp"
#include "config_names.hpp"

namespace ethidx::cli {

struct ResolvedHandle {
  Handle handle;
  std::optional<BlockNumber> last_version;  ///< Of the event that `to` numbers.
  std::string start_expression;             ///< If its first sequence number is to be remembered.
};

/// Asks the endpoints what the stream's handle is. Throws UsageError if they have no such handle or events.
ResolvedHandle resolve_handle(ChainRun& run, pg::Session session, const std::string& stream,
                              const HandleRequest& request);

}  // namespace ethidx::cli
