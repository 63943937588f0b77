#pragma once

#include "ethidx/model/refusal.hpp"
#include "wording.hpp"

namespace ethidx::evm {

/// The cause that the words name, whether or not it can be true of the request.
std::optional<RefusalKind> named_cause(const Wording& wording);

/// What the words only hint at, as in "try a smaller range". An HTTP status is better evidence.
std::optional<RefusalKind> hinted_cause(const Wording& wording);

}  // namespace ethidx::evm
