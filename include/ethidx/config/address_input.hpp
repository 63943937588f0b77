#pragma once

#include "ethidx/config/settings.hpp"
#include "ethidx/model/chain.hpp"

namespace ethidx::config {

/// The text with a lower-case `0x` before its digits, whether or not it had one.
std::string with_hex_prefix(std::string_view text);

/// In any letter case, but one in mixed case must carry its checksum: the usual one (EIP-55), or the one that
/// takes in the id of the chain that `settings` name (EIP-1191). If they name none, Rootstock's are taken.
Address parse_address(const Value& value, const Settings& settings);

/// Throws UsageError if an address of the stream has the checksum of another chain than the one it runs on.
void require_checksums_of(ChainId chain_id, const Settings& stream);

}  // namespace ethidx::config
