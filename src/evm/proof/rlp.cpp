#include "ethidx/evm/rlp.hpp"

#include <algorithm>
#include <bit>

namespace ethidx::evm {
namespace {

constexpr uint8_t string_tag = 0x80;
constexpr uint8_t list_tag = 0xc0;
constexpr size_t longest_short = 55;

/// A number in big-endian order with no leading zeros.
class ShortestBytes {
 public:
  explicit ShortestBytes(uint64_t value) : size_((71 - static_cast<size_t>(std::countl_zero(value))) / 8) {
    for (size_t i = 0; i < size_; ++i) bytes_[i] = static_cast<uint8_t>(value >> (8 * (size_ - 1 - i)));
  }

  [[nodiscard]] ByteView view() const { return {bytes_.data(), size_}; }

 private:
  std::array<uint8_t, 8> bytes_{};
  size_t size_;
};

/// Completes the one-byte prefix at `at` for a payload of `length` bytes.
void write_length(Bytes& out, size_t at, size_t length) {
  if (length <= longest_short) {
    out[at] += static_cast<uint8_t>(length);
    return;
  }
  const ShortestBytes digits(length);
  const ByteView view = digits.view();
  out[at] += static_cast<uint8_t>(longest_short + view.size());
  out.insert(out.begin() + static_cast<ptrdiff_t>(at) + 1, view.begin(), view.end());
}

}  // namespace

void RlpWriter::bytes(ByteView value) {
  const bool stands_for_itself = value.size() == 1 && value[0] < string_tag;
  if (!stands_for_itself) {
    out_->push_back(string_tag);
    write_length(*out_, out_->size() - 1, value.size());
  }
  raw(value);
}

void RlpWriter::integer(uint64_t value) {
  bytes(ShortestBytes(value).view());
}

void RlpWriter::big_integer(ByteView big_endian) {
  const auto first = std::find_if(big_endian.begin(), big_endian.end(), [](uint8_t b) { return b != 0; });
  bytes({first, big_endian.end()});
}

void RlpWriter::raw(ByteView encoded) {
  out_->insert(out_->end(), encoded.begin(), encoded.end());
}

size_t RlpWriter::begin_list() {
  out_->push_back(list_tag);
  return out_->size() - 1;
}

// A long list moves once to make room for its length. That is far cheaper than the hashing that follows,
// and spares each caller a pass to measure.
void RlpWriter::end_list(size_t mark) {
  write_length(*out_, mark, out_->size() - mark - 1);
}

}  // namespace ethidx::evm
