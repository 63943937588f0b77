#pragma once

#include <optional>
#include <span>

#include "ethidx/model/chain_source.hpp"

namespace ethidx::chain {

/// The height of a tag such as `finalized`, from what each endpoint that answers gives for it. No single one
/// can move it up: it is the lower median, and one that alone has the tag counts only up to `by_depth`.
/// Nothing if none has it.
std::optional<BlockNumber> agreed_tag(std::span<const std::optional<BlockNumber>> given,
                                      BlockNumber by_depth);

/// The highest of the heads, or of three or more the second highest, unless only the highest reaches
/// `needed`.
BlockNumber agreed_head(std::span<const Position> positions, std::optional<BlockNumber> needed);

}  // namespace ethidx::chain
