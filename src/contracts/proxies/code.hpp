#pragma once

#include <optional>

#include "ethidx/base/bytes.hpp"

// What a contract's code and answers show of whom it delegates to.
namespace ethidx::contracts {

/// For the code of a minimal proxy (EIP-1167).
std::optional<Address> clone_target_in(ByteView code);
/// For the code of an account that delegates (EIP-7702).
std::optional<Address> delegate_in(ByteView code);

/// False if it has no DELEGATECALL, and so is no proxy of any other kind.
bool may_delegate(ByteView code);
/// Whether it has the selector of `masterCopy()`. Only then does slot 0 hold an implementation.
bool may_be_safe(ByteView code);

/// The low 20 bytes of a storage slot or of an answer's first word, unless they are zero.
std::optional<Address> address_in_word(const std::optional<Bytes>& word);

}  // namespace ethidx::contracts
