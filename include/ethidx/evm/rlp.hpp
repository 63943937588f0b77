#pragma once

#include "ethidx/base/bytes.hpp"

namespace ethidx::evm {

/// Appends RLP items to a buffer that the caller owns and may reuse. No argument may point into that buffer.
class RlpWriter {
 public:
  explicit RlpWriter(Bytes& out) : out_(&out) {}

  void bytes(ByteView value);
  void integer(uint64_t value);
  /// Leading zeros are dropped.
  void big_integer(ByteView big_endian);
  void raw(ByteView encoded);

  /// Returns the mark for `end_list`. Lists nest, and end innermost first.
  [[nodiscard]] size_t begin_list();
  void end_list(size_t mark);

 private:
  Bytes* out_;
};

}  // namespace ethidx::evm
