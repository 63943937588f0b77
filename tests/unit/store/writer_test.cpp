#include "ethidx/store/write/writer.hpp"

#include <catch2/catch.hpp>
#include <future>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/guarded.hpp"

using namespace ethidx;
using namespace ethidx::store;

namespace {

using Batches = std::vector<std::vector<BlockNumber>>;

struct RowsOfSize final : EncodedRows {
  explicit RowsOfSize(size_t size) : bytes(size) {}
  [[nodiscard]] size_t byte_count() const override { return bytes; }

  size_t bytes;
};

Chunk chunk_of_size(BlockNumber block, size_t kilobytes) {
  return {.blocks = {block, block},
          .rows = std::make_shared<RowsOfSize>(kilobytes << 10),
          .on_done = [](const WriteResult&) {}};
}

/// A writer with one connection, which is busy with block 0 until `finish`.
class BusyWriter {
 public:
  BusyWriter() {
    offer(0, 1);
    began_.get_future().wait();
  }

  /// False if it would have had to wait.
  bool offer(BlockNumber block, size_t kilobytes) {
    std::stop_source impatient;
    impatient.request_stop();
    return writer_.submit({chunk_of_size(block, kilobytes)}, impatient.get_token());
  }

  /// The blocks of each batch after the first.
  Batches finish() {
    release_.set_value();
    writer_.wait_until_idle(1min);
    return batches_.copy();
  }

 private:
  std::vector<WriteResult> write(std::span<const Chunk> chunks) {
    std::vector<BlockNumber> blocks;
    for (const Chunk& chunk : chunks) blocks.push_back(chunk.blocks.from);
    if (blocks.front() == 0) {
      began_.set_value();
      released_.wait();
    } else {
      batches_.lock()->push_back(blocks);
    }
    return std::vector<WriteResult>(chunks.size());
  }

  std::promise<void> began_;
  std::promise<void> release_;
  std::future<void> released_ = release_.get_future();
  Guarded<Batches> batches_;
  Writer writer_{{"", "public"},
                 1,
                 pg::Use::bulk,
                 [this](pg::Session&, std::span<const Chunk> chunks) { return write(chunks); },
                 {}};
};

}  // namespace

TEST_CASE("four megabytes wait for a busy writer, and go in one batch") {
  BusyWriter writer;
  for (const BlockNumber block : {1, 2, 3, 4}) CHECK(writer.offer(block, 1000));
  CHECK_FALSE(writer.offer(5, 1000));
  CHECK(writer.finish() == Batches{{1, 2, 3, 4}});
  for (const BlockNumber block : {6, 7, 8, 9}) CHECK(writer.offer(block, 1000));
}

TEST_CASE("a chunk above the writer's bound waits alone") {
  BusyWriter writer;
  CHECK(writer.offer(1, 10'000));
  CHECK_FALSE(writer.offer(2, 1));
  CHECK(writer.finish() == Batches{{1}});
}

TEST_CASE("chunks of the same block are written in turn") {
  BusyWriter writer;
  for (const BlockNumber block : {1, 2, 1, 3}) CHECK(writer.offer(block, 1));
  CHECK(writer.finish() == Batches{{1, 2}, {1, 3}});
}

TEST_CASE("a failed write is reported, and its chunk is not called done") {
  std::promise<void> outcome;
  Writer writer(
      {"", "public"}, 1, pg::Use::bulk,
      [](pg::Session&, std::span<const Chunk>) -> std::vector<WriteResult> { throw Error("no room"); },
      [&](const std::exception_ptr& failure) { outcome.set_exception(failure); });
  Chunk chunk = chunk_of_size(1, 1);
  chunk.on_done = [&](const WriteResult&) { outcome.set_value(); };
  const bool is_taken = writer.submit({chunk}, {});
  REQUIRE(is_taken);
  CHECK_THROWS_WITH(outcome.get_future().get(), "no room");
}
