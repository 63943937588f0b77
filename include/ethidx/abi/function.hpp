#pragma once

#include "ethidx/abi/declaration.hpp"
#include "ethidx/model/decoding.hpp"

// A function is held as a Declaration with no indexed parameter.
namespace ethidx::abi {

/// The four bytes that start a call of the function with that signature.
Bytes selector_of(std::string_view signature);

/// The data of a call. Each argument is spelled as a decoded parameter is. Nothing if one is no value of its
/// type, such as a negative `uint256`.
std::optional<Bytes> encode_call(const Declaration& function, std::span<const std::string_view> arguments);

/// Reads the arguments of a call, which follow its selector. False unless they are exactly the encoding of
/// values of those types.
bool decode_arguments(std::span<const Parameter> parameters, ByteView data, Params& params);

/// Reads what a call returned. As in Solidity, more may follow the values. False if they do not fit.
bool decode_results(std::span<const Parameter> results, ByteView data, Params& params);

}  // namespace ethidx::abi
