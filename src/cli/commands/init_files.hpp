#pragma once

#include <map>

#include "ethidx/abi/declaration.hpp"
#include "ethidx/model/chain.hpp"

namespace ethidx::cli {

/// What `ethidx init` has found out about one address.
struct InitContract {
  struct Abi {
    std::string name;
    std::string json;
    std::vector<abi::Declaration> events;
  };

  Address address{};
  bool is_proxy = false;
  std::vector<Abi> abis;  ///< Those that have events: today's implementations first, and then its own.
  Bytes code;             ///< Its own and its implementations', as far as it could be read.
};

struct InitProject {
  Chain chain;
  bool is_local = false;
  bool has_no_explorer = false;
  std::vector<std::string> rpc_urls;  ///< Those that have no key.
  std::vector<std::string> own_abis;  ///< The paths that the user gave.
  std::vector<abi::Declaration> own_events;
  std::vector<InitContract> contracts;
};

constexpr std::string_view init_config_file = "ethidx.toml";

/// The text of each file, by its path.
std::map<std::string, std::string> init_files(const InitProject& project);

}  // namespace ethidx::cli
