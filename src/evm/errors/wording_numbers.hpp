#pragma once

#include "ethidx/model/refusal.hpp"
#include "wording.hpp"

namespace ethidx::evm {

/// The least number that is given as a limit in the unit of `kind`. `asked` is what the request had of that
/// unit, which tells an echo from a limit; 0 if unknown.
std::optional<int64_t> stated_limit(const Wording& wording, RefusalKind kind, int64_t asked);

/// The width of the narrowest range of blocks that is spelt out.
std::optional<int64_t> narrowest_range(const Wording& wording);

/// Never more than a day.
std::optional<Duration> stated_wait(const Wording& wording);

/// The highest block that is said to be gone.
std::optional<BlockNumber> last_missing_block(const Wording& wording);

constexpr Duration longest_wait = 24h;

}  // namespace ethidx::evm
