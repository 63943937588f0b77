#pragma once

#include "evm_dataset.hpp"

namespace ethidx::datasets {

std::unique_ptr<EvmDataset> make_events();

}  // namespace ethidx::datasets
