#include "periods.hpp"

#include <cmath>

#include "ethidx/base/text.hpp"

namespace ethidx::projection {
namespace {

// Interpolation can crawl where the time between blocks changes. From this round on, each gap is halved too.
constexpr int rounds_before_halving = 4;
constexpr int64_t most_periods_between_blocks = 1'000'000;

/// The heights to read between two blocks of different periods, which do not adjoin.
void add_guesses(const Schedule& schedule, const BlockRef& early, const BlockRef& late, BlockRange allowed,
                 RangeSet& guesses) {
  const int64_t first = schedule.period_of(early.timestamp_s) + 1;
  const int64_t count = schedule.period_of(late.timestamp_s) - first + 1;
  const int64_t blocks = late.number - early.number;
  if (count >= blocks) return guesses.add(allowed);
  const double blocks_per_second =
      static_cast<double>(blocks) / static_cast<double>(late.timestamp_s - early.timestamp_s);
  for (int64_t period = first; period < first + count; ++period) {
    const auto seconds = static_cast<double>(schedule.start_of(period) - early.timestamp_s);
    const BlockNumber guess = early.number + std::llround(std::ceil(seconds * blocks_per_second));
    // A guess from far away is seldom right, so it is not worth its neighbour yet.
    guesses.add(BlockRange{std::clamp(guess - (count == 1 ? 1 : 0), allowed.from, allowed.to),
                           std::clamp(guess, allowed.from, allowed.to)});
  }
}

/// Calls `visit` with each two neighbours among the known headers that have some of `heights` between them,
/// and are of different periods.
void for_each_border(const Schedule& schedule, BlockRange heights, const KnownHeaders& known,
                     const std::function<void(const BlockRef&, const BlockRef&)>& visit) {
  for (auto early = std::prev(known.upper_bound(heights.from)); early->first < heights.to; ++early) {
    const BlockRef& late = std::next(early)->second;
    if (schedule.period_of(late.timestamp_s) > schedule.period_of(early->second.timestamp_s))
      visit(early->second, late);
  }
}

}  // namespace

std::vector<PeriodEnd> ends_by_time(const Schedule& schedule, BlockRange heights, const KnownHeaders& known,
                                    const ReadHeaders& read) {
  // The time of a chain's first block is often made up: Ethereum's is in 1970.
  heights.from = std::max<BlockNumber>(heights.from, 1);
  if (heights.size() < 2) return {};
  RangeSet wanted;
  if (known.upper_bound(heights.from) == known.begin()) wanted.add(heights.first(1));
  if (known.lower_bound(heights.to) == known.end()) wanted.add(BlockRange{heights.to, heights.to});
  for (int round = 0; round == 0 || !wanted.empty(); ++round) {
    if (!wanted.empty()) read(std::exchange(wanted, {}));
    for_each_border(schedule, heights, known, [&](const BlockRef& early, const BlockRef& late) {
      const BlockRange between = heights.within({early.number + 1, late.number - 1});
      if (between.empty()) return;
      add_guesses(schedule, early, late, between, wanted);
      const BlockNumber middle = between.from + between.size() / 2;
      if (round >= rounds_before_halving) wanted.add(BlockRange{middle, middle});
    });
  }

  std::vector<PeriodEnd> ends;
  for_each_border(schedule, heights, known, [&](const BlockRef& last, const BlockRef& next) {
    const int64_t first = schedule.period_of(last.timestamp_s);
    const int64_t count = schedule.period_of(next.timestamp_s) - first;
    if (count > most_periods_between_blocks)
      throw Error("{} periods lie between the blocks {} and {}; choose longer ones", with_commas(count),
                  last.number, next.number);
    for (int64_t period = first; period < first + count; ++period)
      ends.push_back({last, schedule.start_of(period)});
  });
  return ends;
}

std::vector<PeriodEnd> ends_by_count(const Schedule& schedule, BlockRange heights, const KnownHeaders& known,
                                     const ReadHeaders& read) {
  const int64_t size = schedule.count;
  const BlockNumber first_end = std::max(size, (heights.from + size - 1) / size * size);
  RangeSet wanted;
  for (BlockNumber last = first_end; last <= heights.to; last += size) {
    for (const BlockNumber height : {last - size + 1, last}) {
      if (!known.contains(height)) wanted.add(BlockRange{height, height});
    }
  }
  if (!wanted.empty()) read(wanted);
  std::vector<PeriodEnd> ends;
  for (BlockNumber last = first_end; last <= heights.to; last += size)
    ends.push_back({known.at(last), known.at(last - size + 1).timestamp_s});
  return ends;
}

}  // namespace ethidx::projection
