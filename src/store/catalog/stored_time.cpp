#include "ethidx/store/catalog/stored_time.hpp"
#include "ethidx/store/dataset.hpp"

#include <cmath>

namespace ethidx::store {
namespace {

// Blocks come unevenly: allow for a minute of missed ones, and for a tenth of the way from the nearest row.
constexpr double slack_seconds = 60;
constexpr int64_t slack_divisor = 10;

struct Dated {
  BlockNumber block = 0;
  int64_t seconds = 0;
};

enum class Side { first, last };

double blocks_per_second(const Dated& earlier, const Dated& later) {
  return static_cast<double>(later.block - earlier.block) /
         static_cast<double>(later.seconds - earlier.seconds);
}

}  // namespace

std::optional<Moment> locate_moment(pg::Connection& db, const Chain& chain, TaskCode task,
                                    int64_t unix_seconds) {
  const Table& table = dataset_of(chain.id, task).table;
  const auto row_in = [&](BlockRange blocks, Side side) -> std::optional<Dated> {
    const pg::Result found =
        db.query(fmt::format(R"(SELECT {0}, floor(extract(epoch FROM block_timestamp))::bigint FROM {1}
                                WHERE chain_id = $1 AND {0} BETWEEN $2 AND $3 ORDER BY 1 {2} LIMIT 1)",
                             table.height_column, table.name, side == Side::last ? "DESC" : ""),
                 chain.id, blocks.from, blocks.to);
    if (found.empty()) return std::nullopt;
    return Dated{found.front().integer(0), found.front().integer(1)};
  };
  const std::optional<Dated> first = row_in(all_blocks, Side::first);
  const std::optional<Dated> last = row_in(all_blocks, Side::last);
  if (!first || !last) return std::nullopt;

  std::optional<Dated> before;
  std::optional<Dated> after;
  for (BlockRange open{first->block, last->block}; !open.empty();) {
    const BlockNumber middle = open.from + open.size() / 2;
    const std::optional<Dated> row = row_in({middle, open.to}, Side::first);
    if (row && row->seconds < unix_seconds) {
      before = row;
      open.from = row->block + 1;
    } else {
      if (row) after = row;
      open.to = middle - 1;
    }
  }

  double pace = chain.block_time > 0s ? 1 / to_seconds(chain.block_time) : 0;
  if (before && after) {
    pace = blocks_per_second(*before, *after);
  } else if (last->seconds > first->seconds) {
    pace = blocks_per_second(*first, *last);
  }
  const bool after_is_nearer =
      after && (!before || after->seconds - unix_seconds < unix_seconds - before->seconds);
  const Dated nearest = after_is_nearer ? *after : before.value();
  const BlockRange possible{before ? before->block + 1 : 0, after ? after->block : max_block};
  const auto way =
      static_cast<int64_t>(std::ceil(static_cast<double>(unix_seconds - nearest.seconds) * pace));
  const BlockNumber block = std::clamp(nearest.block + way, possible.from, possible.to);
  const int64_t slack = std::abs(way) / slack_divisor + static_cast<int64_t>(slack_seconds * pace);
  return Moment{block, possible.within({block - slack, block + slack}), possible.from - 1};
}

}  // namespace ethidx::store
