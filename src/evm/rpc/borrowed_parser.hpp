#pragma once

#include <simdjson.h>

#include <memory>

namespace ethidx::evm {

/// A parser for one reply, for as long as its JSON is in use.
///
/// A parser takes several times the room of its reply. So all threads share one for each core to read large
/// replies, and wait their turn: more at once would take more memory and be no faster.
class BorrowedParser {
 public:
  explicit BorrowedParser(size_t reply_bytes);
  ~BorrowedParser();
  BorrowedParser(const BorrowedParser&) = delete;
  BorrowedParser& operator=(const BorrowedParser&) = delete;

  simdjson::dom::parser& operator*() const { return *parser_; }

 private:
  bool is_shared_;
  std::unique_ptr<simdjson::dom::parser> parser_;
};

}  // namespace ethidx::evm
