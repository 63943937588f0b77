#pragma once

#include <initializer_list>
#include <string>

#include "ethidx/base/hex.hpp"
#include "ethidx/model/log.hpp"

namespace ethidx::test {

/// Hex digits without 0x, padded to a word as a number is.
inline std::string number(const std::string& digits, char filler = '0') {
  return std::string(64 - digits.size(), filler) + digits;
}

/// Hex digits without 0x, padded to a word as bytes are.
inline std::string padded(const std::string& digits) {
  return digits + std::string(64 - digits.size(), '0');
}

/// Topic 0 is added unless the log is anonymous. The pieces of `data` need not be whole words.
inline LogBody log_of(const std::vector<std::string>& topics, const std::vector<std::string>& data,
                      bool anonymous = false) {
  LogBody log{.topic_count = static_cast<uint8_t>(anonymous ? 0 : 1)};
  for (const std::string& topic : topics) {
    log.topic_slots.at(log.topic_count++) = parse_hex_as<Hash32>("0x" + topic).value();
  }
  std::string digits = "0x";
  for (const std::string& piece : data) digits += piece;
  log.data = parse_hex(digits).value();
  return log;
}

inline std::string repeated(std::string_view text, size_t count) {
  std::string all;
  for (size_t i = 0; i < count; ++i) all += text;
  return all;
}

inline const std::string alice = "a11ce00f5b1c2d3e4f5061728394a5b6c7d8e9f1";
inline const std::string bob = "b0b0000f5b1c2d3e4f5061728394a5b6c7d8e9f2";
inline const std::string some_hash = "9c22ff5f21f0b81b113e63f7db6da94fedef11b2119b4088b89664fb9a3cb658";

}  // namespace ethidx::test
