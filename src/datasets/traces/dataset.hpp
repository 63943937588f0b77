#pragma once

#include "evm_dataset.hpp"

namespace ethidx::datasets {

std::unique_ptr<EvmDataset> make_traces();

}  // namespace ethidx::datasets
