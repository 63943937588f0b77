#pragma once

#include <set>

#include "ethidx/abi/declaration.hpp"
#include "ethidx/model/parameter_index.hpp"

namespace ethidx::derive {

/// The columns of `events` that every typed view starts with.
constexpr std::array<std::string_view, 8> identifying_columns{
    "chain_id",        "block_number", "transaction_index", "log_index",
    "block_timestamp", "block_hash",   "transaction_hash",  "contract_address"};

/// `UniswapV3Pool` is `uniswap_v3_pool`, and `NFTMinted` is `nft_minted`.
std::string snake_case(std::string_view name, std::string_view if_empty);

/// `decoded`, or `<schema>_decoded` beside another schema than `public`.
std::string views_schema(std::string_view schema);

/// `uniswap_v2_pair_created`: the name that the view gets unless it is taken.
std::string plain_view_name(std::string_view source, std::string_view event);

/// Cuts the names to `most_bytes`, and ends with `_2`, `_3` and so on those that are taken or come twice.
void make_distinct(const std::vector<std::string*>& names, std::set<std::string>& taken, size_t most_bytes);

constexpr size_t longest_sql_name = 63;

ValueKind kind_of(const abi::Parameter& parameter);

/// Distinct names for the parameters, as keys of a JSON object. One with no name is `param_<position>`.
std::vector<std::string> parameter_keys(const abi::Declaration& event);
/// The same for the columns of a view, which are short and differ from the identifying ones.
std::vector<std::string> parameter_columns(const abi::Declaration& event);

}  // namespace ethidx::derive
