#include "outside_services.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::cli {

void log_outside_services(const contracts::ExplorerSettings& explorers,
                          const std::optional<std::string>& fourbyte_url) {
  std::vector<std::string> hosts;
  for (const auto& url : {explorers.sourcify_url, explorers.etherscan_url}) {
    if (url) hosts.push_back(url_host(*url));
  }
  std::vector<std::string> uses;
  if (!hosts.empty()) uses.push_back(fmt::format("{} about contracts (--explorer)", listed(hosts)));
  if (fourbyte_url) uses.push_back(fmt::format("{} about signatures (--fourbyte)", url_host(*fourbyte_url)));
  if (!uses.empty()) log::info("besides the endpoints, it asks {}", join(uses, ", and "));
}

}  // namespace ethidx::cli
