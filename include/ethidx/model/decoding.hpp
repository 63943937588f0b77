#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ethidx/base/bytes.hpp"
#include "ethidx/model/block_range.hpp"

namespace ethidx {

/// How a row was decoded, weakest first.
enum class Decoding { none, guessed, inferred, known, verified, abi };

constexpr std::array<std::string_view, 6> decoding_names{"none",  "guessed",  "inferred",
                                                         "known", "verified", "abi"};

inline std::string_view to_string(Decoding decoding) {
  return decoding_names.at(static_cast<size_t>(decoding));
}

/// A log's parameters as text, in declaration order. One buffer serves log after log.
class Params {
 public:
  /// Append the next parameter here, then call `end_param`.
  std::string& buffer() { return buffer_; }
  void end_param() { ends_.push_back(buffer_.size()); }

  void clear() {
    buffer_.clear();
    ends_.clear();
  }

  [[nodiscard]] size_t size() const { return ends_.size(); }
  std::string_view operator[](size_t index) const {
    const size_t start = index == 0 ? 0 : ends_[index - 1];
    return std::string_view(buffer_).substr(start, ends_[index] - start);
  }
  bool operator==(const Params&) const = default;

 private:
  std::string buffer_;
  std::vector<size_t> ends_;
};

/// The first four bytes of a call's input, which name the function.
using Selector = std::array<uint8_t, 4>;

/// What a transaction or a trace asks of a contract.
struct CallData {
  Address contract{};
  BlockNumber block = 0;
  ByteView input;
};

/// The columns `method` and `arguments`.
struct DecodedCall {
  std::string method;               ///< Empty if no known function has the input as its encoding.
  std::string arguments;            ///< A JSON object.
  std::optional<Selector> awaited;  ///< Set if a look-up may yet name it.
};

/// The decoded columns of a row.
struct DecodedLog {
  Decoding decoding = Decoding::none;
  std::string event_name;      ///< Empty while the signature is unknown.
  int32_t declaration_id = 0;  ///< 0 when `decoding` is none.
  Params params;

  bool operator==(const DecodedLog&) const = default;
};

}  // namespace ethidx
