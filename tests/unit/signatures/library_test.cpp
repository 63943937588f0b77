#include "ethidx/signatures/library.hpp"

#include <algorithm>
#include <catch2/catch.hpp>
#include <set>

#include "ethidx/base/text.hpp"

namespace ethidx::signatures {
namespace {

std::vector<std::string> protocols_of(std::string_view signature) {
  std::vector<std::string> protocols;
  for (const LibraryEntry& entry : library()) {
    if (abi::signature_of(entry.declaration) == signature) protocols.push_back(entry.protocol);
  }
  return protocols;
}

TEST_CASE("library declarations are filed under their protocols") {
  CHECK(library().size() > 500);
  CHECK_THAT(protocols_of("Transfer(address,address,uint256)"),
             Catch::Contains<std::string>({"erc20", "erc721"}));
  CHECK(protocols_of("Sync(uint112,uint112)") == std::vector<std::string>{"uniswap_v2"});
}

TEST_CASE("no two library declarations compete for a log") {
  std::set<std::pair<std::string, ptrdiff_t>> seen;
  for (const auto& [protocol, declaration, lookalikes] : library()) {
    INFO(abi::to_string(declaration));
    const auto indexed = std::ranges::count_if(declaration.parameters, &abi::Parameter::indexed);
    CHECK(seen.emplace(abi::signature_of(declaration), indexed).second);
    CHECK_FALSE(declaration.anonymous);
    for (const abi::Lookalike& other : lookalikes)
      CHECK(abi::topic_of(other.declaration()) == abi::topic_of(declaration));
  }
}

TEST_CASE("each library declaration can name a view and its columns") {
  std::set<std::string> views;
  for (const auto& [protocol, declaration, lookalikes] : library()) {
    INFO(protocol << ": " << abi::to_string(declaration));
    CHECK_FALSE(protocol.empty());
    CHECK(protocol.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos);
    std::string view = to_lower(protocol + declaration.name);
    std::erase(view, '_');
    CHECK(views.insert(view).second);

    std::set<std::string> names{""};
    for (const abi::Parameter& parameter : declaration.parameters) CHECK(names.insert(parameter.name).second);
  }
}

}  // namespace
}  // namespace ethidx::signatures
