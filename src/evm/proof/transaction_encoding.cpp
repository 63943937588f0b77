#include "transaction_encoding.hpp"

#include <map>

#include "ethidx/base/text.hpp"
#include "ethidx/evm/rlp.hpp"
#include "parse/fields.hpp"

namespace ethidx::evm {
namespace {

using simdjson::dom::element;
using simdjson::dom::object;

enum class Trust {
  if_signed,  ///< Chains and test nodes give these types to system calls, which they hash their own way.
  on_known_chains,  ///< Other chains reuse the number.
  never,            ///< No real block has shown the layout to be right. A match still proves.
};

struct Layout {
  Layout(Trust trusted, std::string_view names) : trust(trusted), fields(split(names, ' ')) {}

  Trust trust;
  std::vector<std::string_view> fields;  ///< By their JSON names. Integers start with '#'.
};

const std::map<int64_t, Layout>& layouts() {
  using enum Trust;
  static const std::map<int64_t, Layout> by_type{
      {0, {if_signed, "#nonce #gasPrice #gas to #value input #v #r #s"}},
      {1, {if_signed, "#chainId #nonce #gasPrice #gas to #value input accessList yParity #r #s"}},
      {2,
       {if_signed,
        "#chainId #nonce #maxPriorityFeePerGas #maxFeePerGas #gas to #value input accessList "
        "yParity #r #s"}},
      {3,
       {if_signed,
        "#chainId #nonce #maxPriorityFeePerGas #maxFeePerGas #gas to #value input accessList "
        "#maxFeePerBlobGas blobVersionedHashes yParity #r #s"}},
      {4,
       {if_signed,
        "#chainId #nonce #maxPriorityFeePerGas #maxFeePerGas #gas to #value input accessList "
        "authorizationList yParity #r #s"}},
      // OP's deposit
      {0x7e, {on_known_chains, "sourceHash from to mint #value #gas isSystemTx input"}},
      // Arbitrum's internal call, deposit, unsigned call, contract's call, retry, and new retryable
      {0x6a, {on_known_chains, "#chainId input"}},
      {0x64, {never, "#chainId requestId from to #value"}},
      {0x65, {never, "#chainId from #nonce feeCap #gas to #value input"}},
      {0x66, {never, "#chainId requestId from #maxFeePerGas #gas to #value input"}},
      {0x68,
       {never,
        "#chainId #nonce from #maxFeePerGas #gas to #value input ticketId refundTo #maxRefund "
        "#submissionFeeRefund"}},
      {0x69,
       {never,
        "#chainId requestId from #l1BaseFee #depositValue #maxFeePerGas #gas retryTo #retryValue "
        "beneficiary #maxSubmissionFee refundTo retryData"}},
  };
  return by_type;
}

class Encoder {
 public:
  explicit Encoder(Bytes& out) : rlp_(out) {}

  /// False once a field was absent or unreadable, and so was left empty.
  [[nodiscard]] bool had_all() const { return had_all_; }

  /// With `replay_guard`, it ends as EIP-155 has a legacy transaction signed for that chain.
  void record(object fields, std::span<const std::string_view> names,
              std::optional<int64_t> replay_guard = std::nullopt) {
    const size_t mark = rlp_.begin_list();
    for (const std::string_view name : names) field(fields, name);
    if (replay_guard) {
      for (const int64_t number : {*replay_guard, int64_t{0}, int64_t{0}}) rlp_.integer(number);
    }
    rlp_.end_list(mark);
  }

 private:
  void field(object fields, std::string_view name) {
    constexpr std::array<std::string_view, 2> access{"address", "storageKeys"};
    constexpr std::array<std::string_view, 6> authorization{"#chainId", "address", "#nonce",
                                                            "#yParity", "#r",      "#s"};
    constexpr std::array<std::string_view, 6> addresses{"to",      "from",     "address",
                                                        "retryTo", "refundTo", "beneficiary"};
    if (name.starts_with('#')) return integer(member(fields, name.substr(1)));
    if (name == "input") return bytes(input_member(fields));
    // Nitro gives the fee cap of an unsigned call only as its price.
    if (name == "feeCap")
      return integer(member(fields, member(fields, "maxFeePerGas") ? "maxFeePerGas" : "gasPrice"));
    const std::optional<element> value = member(fields, name);
    if (name == "accessList") return records(value, access);
    if (name == "authorizationList") return records(value, authorization);
    if (name == "storageKeys" || name == "blobVersionedHashes")
      return list(value, [this](element item) { put(word_in(item)); });
    if (name == "yParity") return value ? integer(value) : parity_of(member(fields, "v"));
    if (name == "isSystemTx") return rlp_.integer(value && value->is_bool() && bool(*value) ? 1 : 0);
    if (name == "mint" && value) return integer(value);
    if (!value && (name == "to" || name == "retryTo" || name == "mint")) return rlp_.bytes({});
    const bool is_address = std::ranges::find(addresses, name) != addresses.end();
    is_address&& value&& bytes_in(*value) != Bytes() ? put(address_in(*value)) : bytes(value);
  }

  template <class Value>
  void put(const std::optional<Value>& value) {
    had_all_ &= value.has_value();
    rlp_.bytes(value ? ByteView(*value) : ByteView());
  }

  void integer(std::optional<element> json) {
    const std::optional<Uint256> number = json ? big_quantity_in(*json) : std::nullopt;
    had_all_ &= number.has_value();
    rlp_.big_integer(number.value_or(Uint256{}));
  }

  void bytes(std::optional<element> json) { put(json ? bytes_in(*json) : std::nullopt); }

  // Some nodes give a typed transaction the `v` of a legacy one, which is odd for parity 0.
  void parity_of(std::optional<element> v) {
    const int64_t number = v ? quantity_in(*v).value_or(0) : 0;
    number > 1 ? rlp_.integer(number % 2 == 1 ? 0 : 1) : integer(v);
  }

  template <class Encode>
  void list(std::optional<element> json, Encode encode) {
    const size_t mark = rlp_.begin_list();
    if (json && json->is_array()) {
      for (const element item : simdjson::dom::array(*json)) encode(item);
    } else {
      had_all_ = false;
    }
    rlp_.end_list(mark);
  }

  void records(std::optional<element> json, std::span<const std::string_view> names) {
    list(json, [&](element item) { record(expect<object>(item, "a transaction's lists"), names); });
  }

  RlpWriter rlp_;
  bool had_all_ = true;
};

bool is_longer_than_address(object transaction, std::string_view name) {
  const std::optional<element> json = member(transaction, name);
  const Uint256 number = json ? big_quantity_in(*json).value_or(Uint256{}) : Uint256{};
  return std::any_of(number.begin(), number.end() - sizeof(Address), [](uint8_t byte) { return byte != 0; });
}

}  // namespace

bool is_signed(object transaction) {
  // Where nobody signed, `r` is zero, one or the sender's address.
  return is_longer_than_address(transaction, "r");
}

bool has_real_signature(object transaction) {
  return is_signed(transaction) && is_longer_than_address(transaction, "s");
}

std::optional<element> input_member(object transaction) {
  const std::optional<element> input = member(transaction, "input");
  return input ? input : member(transaction, "data");
}

Bytes signed_bytes(object transaction, int64_t type, std::optional<int64_t> replay_guard) {
  constexpr size_t signature_fields = 3;
  const std::span<const std::string_view> names = layouts().at(type).fields;
  Bytes out;
  if (type != 0) out.push_back(static_cast<uint8_t>(type));
  Encoder(out).record(transaction, names.first(names.size() - signature_fields), replay_guard);
  return out;
}

Encoding encode_transaction(object transaction, int64_t type, bool known_chain, Bytes& out) {
  if (type != 0) out.push_back(static_cast<uint8_t>(type));
  // OP's post-execution transaction is no list: its input follows its type as it is.
  if (constexpr int64_t op_post_execution = 0x7d; type == op_post_execution) {
    const std::optional<element> input = input_member(transaction);
    const Bytes payload = input ? bytes_in(*input).value_or(Bytes()) : Bytes();
    out.insert(out.end(), payload.begin(), payload.end());
    return input ? Encoding::uncertain : Encoding::incomplete;
  }
  const auto found = layouts().find(type);
  if (found == layouts().end()) return Encoding::uncertain;
  const Layout& layout = found->second;
  Encoder encoder(out);
  encoder.record(transaction, layout.fields);
  if (!encoder.had_all()) return Encoding::incomplete;
  const bool is_certain = layout.trust == Trust::if_signed
                              ? is_signed(transaction)
                              : layout.trust == Trust::on_known_chains && known_chain;
  return is_certain ? Encoding::certain : Encoding::uncertain;
}

}  // namespace ethidx::evm
