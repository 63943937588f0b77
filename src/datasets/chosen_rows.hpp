#pragma once

#include "ethidx/pg/copy_buffer.hpp"
#include "ethidx/store/dataset.hpp"

// Unlike an event, a transaction or a trace cannot always be tried against a stream's filter. So its row
// lists the streams that chose it, in a last column `stream_ids`, and goes when it is nobody's.
namespace ethidx::datasets {

struct ChosenTable {
  std::string name;
  std::vector<std::string> key;      ///< What tells the rows of a block apart.
  std::vector<std::string> columns;  ///< In the order of a ChosenRows' row.
  /// Two answers contradict each other if they differ in one of these. `{0}` stands for the row.
  std::vector<std::string> compared;
};

/// Rows of such a table, ready for COPY.
class ChosenRows {
 public:
  /// Rows come in chain order. The caller adds each of the table's columns, and then calls `end_row`.
  pg::CopyBuffer& begin_row(const ChosenTable& table);
  void end_row(BlockNumber block);

  /// Appends the rows in `blocks` to `out`, as chosen by that stream, and returns how many they are.
  int64_t select(BlockRange blocks, StreamId stream_id, std::string& out) const;

  [[nodiscard]] std::vector<BlockNumber> blocks() const;
  [[nodiscard]] size_t byte_count() const { return buffer_.view().size(); }

 private:
  struct Mark {
    size_t end = 0;
    BlockNumber block = 0;
  };

  pg::CopyBuffer buffer_;
  std::vector<Mark> marks_;
};

/// Makes `rows` the choice of the part's stream in its fresh blocks, and adds what that changed to its
/// rewrite. Returns how many they are.
int64_t replace_chosen(pg::Connection& db, const ChosenTable& table, const ChosenRows& rows,
                       store::Replacement& part);

/// Makes the rows that `condition` selects in the heir's inherited blocks its choice too.
void choose_inherited(pg::Connection& db, std::string_view table, const store::Dataset::Sharer& heir,
                      const std::string& condition);

/// Takes back the stream's choices in those blocks.
void release_chosen(pg::Connection& db, std::string_view table, const store::StreamSelection& stream,
                    BlockRange blocks);

}  // namespace ethidx::datasets
