#pragma once

#include "ethidx/aptos/source.hpp"
#include "ethidx/evm/source.hpp"

namespace ethidx::cli {

/// Makes the source that reads this kind of chain.
inline std::unique_ptr<ChainSource> make_source(const Chain& chain) {
  return is_aptos(chain.id) ? aptos::make_source(chain) : evm::make_source(chain);
}

}  // namespace ethidx::cli
