#include "ethidx/derive/function_catalog.hpp"

#include <mutex>

#include "ethidx/abi/function.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/derive/naming.hpp"

namespace ethidx::derive {
namespace {

// The JSON would be twice as long, and a row of `jsonb` has a limit.
constexpr size_t most_decoded_bytes = 4 << 20;

std::string arguments_json(const abi::Declaration& function, const std::vector<std::string>& keys,
                           const Params& values) {
  std::string json = "{";
  for (size_t i = 0; i < keys.size(); ++i) {
    if (i > 0) json += ',';
    append_json_string(json, keys[i]);
    json += ':';
    const ValueKind kind = kind_of(function.parameters[i]);
    kind == ValueKind::boolean || kind == ValueKind::json ? void(json += values[i])
                                                          : append_json_string(json, values[i]);
  }
  return json + "}";
}

}  // namespace

std::optional<Selector> selector_in(ByteView input) {
  if (input.size() % abi::word_size != sizeof(Selector) || input.size() > most_decoded_bytes)
    return std::nullopt;
  return Selector{input[0], input[1], input[2], input[3]};
}

Selector selector_of(const abi::Declaration& function) {
  return selector_in(abi::selector_of(abi::signature_of(function))).value();
}

FunctionCatalog::Function::Function(const abi::Declaration& given)
    : declaration(given), keys(parameter_keys(given)) {}

auto FunctionCatalog::by_selector(const std::vector<abi::Declaration>& functions)
    -> std::shared_ptr<const Functions> {
  auto indexed = std::make_shared<Functions>();
  for (const abi::Declaration& function : functions) indexed->emplace(selector_of(function), function);
  return indexed;
}

void FunctionCatalog::add_library(const std::vector<abi::Declaration>& functions) {
  const std::scoped_lock lock(mutex_);
  library_ = by_selector(functions);
}

void FunctionCatalog::add_signatures(const Selector& selector,
                                     const std::vector<abi::Declaration>& functions) {
  const std::scoped_lock lock(mutex_);
  signatures_.erase(selector);
  for (const abi::Declaration& function : functions) signatures_.emplace(selector, function);
}

void FunctionCatalog::set_abis(const std::vector<abi::Abi>& abis,
                               const std::vector<VerifiedFunctions>& verified) {
  std::multimap<Address, Scoped> by_contract;
  std::vector<std::shared_ptr<const Functions>> users;
  for (const abi::Abi& abi : abis) {
    if (abi.functions.empty()) continue;
    users.push_back(by_selector(abi.functions));
    const RangeSet blocks = abi.blocks.empty() ? RangeSet{all_blocks} : abi.blocks;
    for (const Address& contract : abi.addresses) by_contract.emplace(contract, Scoped{blocks, users.back()});
  }
  // Many proxies may share one implementation.
  std::map<const void*, std::shared_ptr<const Functions>> indexed;
  for (const auto& [contract, blocks, functions] : verified) {
    std::shared_ptr<const Functions>& own = indexed[functions.get()];
    if (!own) own = by_selector(*functions);
    by_contract.emplace(contract, Scoped{{blocks}, own});
  }
  const std::scoped_lock lock(mutex_);
  by_contract_ = std::move(by_contract);
  users_ = std::move(users);
}

bool FunctionCatalog::has_signature(const Selector& selector) const {
  const std::shared_lock lock(mutex_);
  return library_->contains(selector) || signatures_.contains(selector);
}

int FunctionCatalog::try_each(const Functions& functions, const Selector& selector, ByteView input, int most,
                              DecodedCall& out) {
  int fitting = 0;
  Params values;
  for (auto [entry, end] = functions.equal_range(selector); entry != end && fitting < most; ++entry) {
    const auto& [function, keys] = entry->second;
    if (abi::decode_arguments(function.parameters, input.subspan(sizeof selector), values) && fitting++ == 0)
      out = {function.name, arguments_json(function, keys, values)};
  }
  return fitting;
}

DecodedCall FunctionCatalog::decode(const CallData& call) const {
  DecodedCall decoded;
  const std::optional<Selector> selector = selector_in(call.input);
  if (!selector) return decoded;
  const auto fits = [&](const std::shared_ptr<const Functions>& functions) {
    return try_each(*functions, *selector, call.input, 1, decoded) > 0;
  };
  const std::shared_lock lock(mutex_);
  for (auto [entry, end] = by_contract_.equal_range(call.contract); entry != end; ++entry) {
    if (entry->second.blocks.contains(call.block) && fits(entry->second.functions)) return decoded;
  }
  if (std::ranges::any_of(users_, fits) || fits(library_) ||
      try_each(signatures_, *selector, call.input, 2, decoded) == 1)
    return decoded;
  return {.awaited =
              library_->contains(*selector) || signatures_.contains(*selector) ? std::nullopt : selector};
}

}  // namespace ethidx::derive
