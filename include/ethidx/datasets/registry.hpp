#pragma once

#include "ethidx/model/chain_source.hpp"

namespace ethidx::datasets {

/// Makes every dataset known to `store::dataset_of`. Call it before any thread is started; again does no
/// harm.
void register_all();

/// The source of the chain's family, which can fetch each of the family's datasets.
std::unique_ptr<ChainSource> make_source(const Chain& chain);

}  // namespace ethidx::datasets
