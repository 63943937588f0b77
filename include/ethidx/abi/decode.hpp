#pragma once

#include "ethidx/abi/declaration.hpp"
#include "ethidx/model/decoding.hpp"
#include "ethidx/model/log.hpp"

namespace ethidx::abi {

enum class Fit {
  canonical,  ///< Encoding the values again gives exactly the log's bytes.
  tolerant,   ///< Also what old or hand-written contracts emit, where the values are still beyond doubt.
};

/// Replaces `params` with the log's parameters, or returns false and leaves it empty. Topic 0 is not
/// compared.
bool decode(const Declaration& declaration, const LogBody& log, Fit fit, Params& params);

}  // namespace ethidx::abi
