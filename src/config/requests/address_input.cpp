#include "ethidx/config/address_input.hpp"

#include "ethidx/base/hex.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/config/chain_choice.hpp"

namespace ethidx::config {
namespace {

/// Rootstock and its test network. If checksums of any chain id were accepted, every typo would match one.
constexpr std::array<ChainId, 2> chains_with_own_checksum{30, 31};

/// `salt` is what is hashed before the digits.
bool has_checksum(std::string_view text, const std::string& salt) {
  const std::string hash = to_hex(keccak256(salt + to_lower(text.substr(2))));
  for (size_t i = 2; i < text.size(); ++i) {
    if (text[i] > '9' && (hash[i] >= '8') != (text[i] < 'a')) return false;
  }
  return true;
}

bool has_checksum_of(ChainId chain_id, std::string_view text) {
  return has_checksum(text, fmt::format("{}0x", chain_id));
}

bool suits_any_chain(std::string_view text) {
  return text.find_first_of("abcdef") == text.npos || text.find_first_of("ABCDEF") == text.npos ||
         has_checksum(text, "");
}

std::optional<Chain> chain_if_known(const Settings& settings) {
  try {
    return chosen_chain(settings);
  } catch (const UsageError&) {
    return std::nullopt;  // It may be a name that only the database knows. If not, the command says so.
  }
}

}  // namespace

std::string with_hex_prefix(std::string_view text) {
  return "0x" + std::string(text.substr(to_lower(text.substr(0, 2)) == "0x" ? 2 : 0));
}

Address parse_address(const Value& value, const Settings& settings) {
  const std::string text = with_hex_prefix(trim(value.text));
  const auto address = parse_hex_as<Address>(text);
  if (!address) {
    throw value.wrong("'{}' is not an address; give 0x and 40 hex digits{}", printable(value.text, 80),
                      text.find(',') == std::string::npos ? "" : ", and repeat the flag for each");
  }
  if (suits_any_chain(text)) return *address;
  const auto is_its_chain = [&](ChainId chain_id) { return has_checksum_of(chain_id, text); };
  const std::optional<Chain> chain = chain_if_known(settings);
  if (chain ? is_its_chain(chain->id) : std::ranges::any_of(chains_with_own_checksum, is_its_chain))
    return *address;
  throw value.wrong(
      "{} has a wrong checksum, so it may be mistyped; copy it again, or write it in lower case", text);
}

void require_checksums_of(ChainId chain_id, const Settings& stream) {
  if (stream.has("chain")) return;
  for (const OptionName name :
       OptionNames{"address", "account", "factory.address", "topic1", "topic2", "topic3"}) {
    for (const Value& value : stream.all(name)) {
      const std::string text = with_hex_prefix(trim(value.text));
      if (!parse_hex_as<Address>(text) || suits_any_chain(text) || has_checksum_of(chain_id, text)) continue;
      throw value.wrong(
          "{} has the checksum of another chain than {}; check the endpoint, or write it in lower case", text,
          chain_id);
    }
  }
}

}  // namespace ethidx::config
