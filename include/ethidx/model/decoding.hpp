#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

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

/// The decoded columns of a row.
struct DecodedLog {
  Decoding decoding = Decoding::none;
  std::string event_name;      ///< Empty while the signature is unknown.
  int32_t declaration_id = 0;  ///< 0 when `decoding` is none.
  Params params;

  bool operator==(const DecodedLog&) const = default;
};

}  // namespace ethidx
