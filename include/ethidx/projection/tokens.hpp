#pragma once

#include "ethidx/projection/registry.hpp"

// The built-in projections that keep who holds which tokens.
namespace ethidx::projection {

struct TokenStandard {
  std::string_view source;    ///< The built-in's name, which also starts the names of its tables.
  std::string_view holdings;  ///< The table for readers.
  std::vector<EmbeddedFile> (*files)();
};

constexpr std::string_view erc20_source = "erc20";

inline constexpr auto token_standards =
    std::to_array<TokenStandard>({{erc20_source, "erc20_balances", erc20_files},
                                  {"erc721", "erc721_owners", erc721_files},
                                  {"erc1155", "erc1155_balances", erc1155_files}});

/// Null for any other projection.
const TokenStandard* token_standard(std::string_view source);

/// Whether a stream with this filter takes the transfers of any standard.
bool moves_tokens(const Filter& filter);

/// Selects the deposits and withdrawals of wrapped coins, where `filter` takes all their transfers but not
/// those.
std::optional<Filter> missing_deposits(const Filter& filter);

Files token_files(const TokenStandard& standard);
/// The same, with a file more for each layout that a stored ABI of the definition's tokens gives one of its
/// events.
Files token_sql(pg::Connection& db, const TokenStandard& standard, const Definition& definition);

}  // namespace ethidx::projection
