#pragma once

#include "frames.hpp"

namespace ethidx::evm {

/// The rows of a tree that has passed its checks. Where tracers describe one call in different ways, this
/// chooses one, so that neither a row nor its key depends on the endpoint.
std::vector<Trace> rows_of(CallTree tree, const Transaction& transaction);

/// geth's words for a failure, if the tracer's are known to mean the same. Otherwise its own, in lower case.
std::string usual_error(std::string_view words);

}  // namespace ethidx::evm
