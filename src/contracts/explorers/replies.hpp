#pragma once

#include "ethidx/contracts/explorers.hpp"

namespace ethidx::contracts {

struct ExplorerReply {
  enum class Outcome {
    answered,  ///< Also where the answer is that the contract is not verified.
    wait,      ///< It was asked too often.
    outage,
    refused,  ///< It will not serve this chain or this key.
  };

  Outcome outcome = Outcome::answered;
  ExplorerContract contract;
  std::string message;  ///< The explorer's words, which may repeat the key.
  std::optional<Duration> wait;
};

ExplorerReply read_sourcify(const net::HttpReply& reply, const Address& asked);
/// For `getsourcecode` and `getcontractcreation`, from Etherscan or Blockscout.
ExplorerReply read_etherscan(const net::HttpReply& reply, const Address& asked);

}  // namespace ethidx::contracts
