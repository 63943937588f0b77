#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ethidx::outputs {

/// Seven bits a byte, the lowest first.
void append_varint(std::string& out, uint64_t number);

/// Writes one struct in Thrift's compact protocol, as far as Parquet's metadata uses it. Debian's libthrift
/// would make the package depend on Qt. Fields must come in the order of their ids, and `end` closes each
/// struct.
class ThriftWriter {
 public:
  enum Type : uint8_t { i32_type = 5, i64_type = 6, binary_type = 8, struct_type = 12 };

  explicit ThriftWriter(std::string& out) : out_(out) {}

  void boolean(int id, bool value) { field(id, value ? 1 : 2); }
  void i32(int id, int64_t value);
  void i64(int id, int64_t value);
  void binary(int id, std::string_view bytes);
  void begin(int id);
  void end();

  /// That many items follow.
  void list(int id, Type of, size_t size);
  void item(int64_t value);
  void item(std::string_view bytes);
  void begin_item() { last_ids_.push_back(0); }

 private:
  void field(int id, uint8_t type);

  std::string& out_;
  std::vector<int> last_ids_{0};
};

}  // namespace ethidx::outputs
