#include "sender.hpp"

#include <secp256k1_recovery.h>

#include "ethidx/base/keccak.hpp"
#include "ethidx/model/filter.hpp"
#include "parse/fields.hpp"
#include "transaction_encoding.hpp"

namespace ethidx::evm {

std::optional<Address> recover_sender(simdjson::dom::object transaction, int64_t type) {
  // `v` is the parity itself, or 27 more, or from 35 on it also holds twice the chain's id.
  constexpr int64_t first_guarded_v = 35;
  const auto given_parity = type == 0 ? std::nullopt : member(transaction, "yParity");
  const auto v_json = given_parity ? given_parity : member(transaction, "v");
  const std::optional<int64_t> v = v_json ? quantity_in(*v_json) : std::nullopt;
  if (!v) return std::nullopt;
  const auto parity = static_cast<int>(*v <= 1 ? *v : 1 - *v % 2);
  const bool is_guarded = type == 0 && *v >= first_guarded_v;
  const Hash32 digest = keccak256(
      signed_bytes(transaction, type, is_guarded ? std::optional((*v - first_guarded_v) / 2) : std::nullopt));

  Bytes compact;
  for (const std::string_view name : {"r", "s"}) {
    const auto json = member(transaction, name);
    const Uint256 number = json ? big_quantity_in(*json).value_or(Uint256{}) : Uint256{};
    compact.insert(compact.end(), number.begin(), number.end());
  }
  const secp256k1_context* const context = secp256k1_context_static;
  secp256k1_ecdsa_recoverable_signature signature;
  secp256k1_pubkey key;
  if (secp256k1_ecdsa_recoverable_signature_parse_compact(context, &signature, compact.data(), parity) == 0 ||
      secp256k1_ecdsa_recover(context, &key, &signature, digest.data()) == 0)
    return std::nullopt;

  std::array<uint8_t, 65> point{};
  size_t size = point.size();
  secp256k1_ec_pubkey_serialize(context, point.data(), &size, &key, SECP256K1_EC_UNCOMPRESSED);
  return address_at_end(keccak256(ByteView(point).subspan(1)));
}

}  // namespace ethidx::evm
