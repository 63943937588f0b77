#include "ethidx/datasets/registry.hpp"

#include "blocks/dataset.hpp"
#include "ethidx/aptos/source.hpp"
#include "ethidx/datasets/aptos_events.hpp"
#include "ethidx/evm/source.hpp"
#include "events/dataset.hpp"
#include "traces/dataset.hpp"
#include "transactions/dataset.hpp"

namespace ethidx::datasets {

void register_all() {
  if (!store::datasets_of(evm_family).empty()) return;
  store::register_dataset(evm_family, make_events());
  store::register_dataset(evm_family, make_transactions());
  store::register_dataset(evm_family, make_blocks());
  store::register_dataset(evm_family, make_traces());
  store::register_dataset(aptos_family, make_aptos_events());
}

std::unique_ptr<ChainSource> make_source(const Chain& chain) {
  if (&family_of(chain.id) == &aptos_family) return aptos::make_source(chain);
  return evm::make_source_with(chain, [id = chain.id](const evm::Node& node, const FetchRequest& request) {
    return dynamic_cast<const EvmDataset&>(store::dataset_of(id, request.task)).fetch(node, request);
  });
}

}  // namespace ethidx::datasets
