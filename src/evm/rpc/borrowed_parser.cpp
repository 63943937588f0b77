#include "borrowed_parser.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace ethidx::evm {
namespace {

constexpr size_t least_shared_bytes = 64 << 10;
// A parser keeps the room of its largest reply.
constexpr size_t most_kept_bytes = 6 << 20;
// Calls nest 1,024 deep, and a tracer gives each an object and an array.
constexpr size_t deepest_json = 2100;

struct SharedParsers {
  std::mutex mutex;
  std::condition_variable returned;
  std::vector<std::unique_ptr<simdjson::dom::parser>> idle{std::max(2U, std::thread::hardware_concurrency())};
};

SharedParsers& shared_parsers() {
  static SharedParsers parsers;
  return parsers;
}

}  // namespace

BorrowedParser::BorrowedParser(size_t reply_bytes) : is_shared_(reply_bytes >= least_shared_bytes) {
  if (is_shared_) {
    SharedParsers& shared = shared_parsers();
    std::unique_lock lock(shared.mutex);
    shared.returned.wait(lock, [&] { return !shared.idle.empty(); });
    parser_ = std::move(shared.idle.back());
    shared.idle.pop_back();
  }
  if (parser_) return;
  parser_ = std::make_unique<simdjson::dom::parser>();
  if (parser_->allocate(0, deepest_json) != simdjson::SUCCESS) throw std::bad_alloc();
}

BorrowedParser::~BorrowedParser() {
  if (!is_shared_) return;
  if (parser_->capacity() > most_kept_bytes) parser_.reset();
  SharedParsers& shared = shared_parsers();
  const std::scoped_lock lock(shared.mutex);
  shared.idle.push_back(std::move(parser_));
  shared.returned.notify_one();
}

}  // namespace ethidx::evm
