#include "rpc_client.hpp"

#include <deque>
#include <map>
#include <mutex>
#include <utility>

#include "borrowed_parser.hpp"
#include "envelope.hpp"
#include "ethidx/base/errors.hpp"

namespace ethidx::evm {
namespace {

constexpr size_t most_in_flight = 4;
constexpr auto poll_interval = 25ms;
constexpr size_t usual_reply_bytes = 16 << 20;
// One block may need this much. Only one such request is made at a time, so endless replies stay cheap.
constexpr size_t outsize_reply_bytes = 128 << 20;
// Past this, another endpoint had better do the work.
constexpr auto longest_rate_wait = 5s;
// Behind a load balancer, the next node may know the block.
constexpr int resends_when_behind = 3;

std::timed_mutex outsize_turn;

const Refusal* refusal_in(const Answer& answer) {
  return std::get_if<Refusal>(&answer);
}

bool is_served(const Answer& answer) {
  return refusal_in(answer) == nullptr || is_halt(refusal_in(answer)->kind);
}

/// Plans refuse batches in the words of all of these.
bool may_blame_batch(RefusalKind kind) {
  using enum RefusalKind;
  return kind == batch || kind == size || kind == auth || kind == method || kind == quota;
}

}  // namespace

/// One `send`, from its first request to its last answer.
class RpcClient::Exchange {
 public:
  Exchange(RpcClient& client, EndpointAccess& endpoint, const std::vector<Call>& calls,
           const Handlers& handlers)
      : client_(client), endpoint_(endpoint), calls_(calls), handlers_(handlers), resends_(calls.size()) {}
  ~Exchange() { client_.http_.abandon_all(); }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  void run(int64_t per_request) {
    per_request_ = per_request;
    for (size_t index = 0; index < calls_.size(); ++index) waiting_.push_back(index);
    while (!waiting_.empty() || !outsize_.empty()) {
      drain();
      for (const size_t index : std::exchange(outsize_, {})) send_outsize(index);
    }
  }

 private:
  struct Request {
    std::vector<size_t> indexes;
    std::vector<SentCall> sent;  ///< One more than `indexes` if the only call has its guard with it.

    [[nodiscard]] int64_t size() const { return static_cast<int64_t>(sent.size()); }
  };

  void check_cancelled() const {
    if (endpoint_.cancelled()) throw Cancelled();
  }

  void send_outsize(size_t index) {
    std::unique_lock turn(outsize_turn, std::defer_lock);
    while (!turn.try_lock_for(poll_interval)) check_cancelled();
    std::deque<size_t> others = std::exchange(waiting_, {index});
    max_reply_bytes_ = outsize_reply_bytes;
    drain();
    max_reply_bytes_ = usual_reply_bytes;
    waiting_ = std::move(others);
  }

  /// Ends early if a reply was too large, to learn whether all of them will be.
  void drain() {
    while ((!waiting_.empty() && outsize_.empty()) || !in_flight_.empty()) {
      check_cancelled();
      const Duration wait = outsize_.empty() ? start_requests() : 0s;
      if (const auto reply =
              client_.http_.next(wait > 0s ? std::min<Duration>(wait, poll_interval) : poll_interval)) {
        client_.reply_bytes_ += reply->body.size();
        receive(in_flight_.extract(reply->ticket).mapped(), *reply);
      }
    }
  }

  /// Returns how long the rate limit holds back the next request.
  Duration start_requests() {
    while (!waiting_.empty() && in_flight_.size() < most_in_flight) {
      const int64_t room = std::min(batch_ceiling_, endpoint_.limits().batch.value_or(INT64_MAX));
      const bool guarded = !calls_[waiting_.front()].guard.empty() && room > 1;
      const int64_t count =
          guarded ? 1 : std::min({room, per_request_, static_cast<int64_t>(waiting_.size())});
      std::vector<std::string_view> methods(guarded ? 1 : 0, "eth_getLogs");
      std::transform(waiting_.begin(), waiting_.begin() + count, std::back_inserter(methods),
                     [this](size_t index) { return calls_[index].asked.method; });
      const Duration wait = endpoint_.take_turn(methods);
      if (wait > longest_rate_wait && rate_refusal_) throw Refused(*rate_refusal_);
      // The pause may be one that another worker or process was asked for.
      if (in_flight_.empty() && endpoint_.is_long_pause(wait, count + 1, longest_rate_wait))
        throw Refused({.kind = RefusalKind::rate, .message = "it has asked for a pause", .wait = wait});
      if (wait > 0s) return wait;
      start(count, guarded);
    }
    return 0s;
  }

  void start(int64_t count, bool guarded) {
    Request request;
    std::string body;
    const auto add = [&](Asked asked, const std::string& params) {
      asked.calls = guarded ? 2 : count;
      // Ids are not consecutive, so that one that is off by one matches no other call.
      request.sent.push_back({client_.next_id_ += 3, asked});
      body += (body.empty() ? "" : ",") + request_text(request.sent.back(), params);
    };
    for (; static_cast<int64_t>(request.indexes.size()) < count; waiting_.pop_front()) {
      request.indexes.push_back(waiting_.front());
      add(calls_[waiting_.front()].asked, calls_[waiting_.front()].params);
    }
    if (guarded)
      add({.method = "eth_getLogs", .blocks = 1, .has_address = true}, calls_[request.indexes[0]].guard);

    const auto ticket = static_cast<size_t>(request.sent.front().id);
    client_.http_.start(ticket, {.url = endpoint_.config().url,
                                 .headers = endpoint_.config().headers,
                                 .body = request.size() > 1 ? "[" + body + "]" : body,
                                 .max_reply_bytes = max_reply_bytes_});
    in_flight_.emplace(ticket, std::move(request));
  }

  void receive(const Request& request, const net::HttpReply& reply) {
    if (reply.failure == net::HttpFailure::too_large && request.indexes.size() == 1 &&
        request.sent[0].asked.blocks == 1) {
      if (max_reply_bytes_ == outsize_reply_bytes)
        throw Refused(RefusalKind::passing, reply.error + ", for one block");
      return outsize_.push_back(request.indexes[0]);
    }
    const BorrowedParser parser(reply.body.size());
    std::vector<Answer> answers = read_answers(reply, request.sent, endpoint_.config(), *parser);
    const int64_t served = std::ranges::count_if(answers, is_served);
    if (served == 0 && request.size() > 1 && shrink_batches(request, *refusal_in(answers[0]))) return;
    if (served > 0) note_served({served, reply.elapsed, reply.body.size(), request.sent[0].asked.blocks});

    if (const Refusal* guard = refusal_in(answers.back());
        answers.size() > request.indexes.size() && guard != nullptr && refusal_in(answers[0]) == nullptr) {
      answers[0] =
          guard->kind == RefusalKind::rate ? *guard : Refusal{RefusalKind::not_yet_known, guard->message};
    }
    for (size_t i = 0; i < request.indexes.size(); ++i) {
      if (const Refusal* refusal = refusal_in(answers[i])) {
        refused(request.indexes[i], *refusal, served > 0 && request.indexes.size() > 1);
      } else {
        handlers_.on_result(request.indexes[i], std::get<Json>(answers[i]));
      }
    }
  }

  /// Tries a batch that failed as a whole again in smaller ones, unless its size cannot be the cause.
  bool shrink_batches(const Request& request, const Refusal& refusal) {
    const bool suspect =
        refusal.kind == RefusalKind::passing && (endpoint_.failing() || endpoint_.limits().batch);
    const bool is_one_big_reply = refusal.kind == RefusalKind::size && request.indexes.size() == 1;
    if ((!suspect && !may_blame_batch(refusal.kind)) || is_one_big_reply) return false;
    if (refusal.kind == RefusalKind::batch) {
      endpoint_.met_limit(refusal, request.size());
    } else {
      failed_batch_ = request.size();
    }
    batch_ceiling_ = std::min(batch_ceiling_, std::clamp<int64_t>(refusal.limit.value_or(request.size() / 2),
                                                                  1, request.size() - 1));
    waiting_.insert(waiting_.begin(), request.indexes.begin(), request.indexes.end());
    return true;
  }

  void note_served(const Served& served) {
    if (served.calls < failed_batch_)
      endpoint_.met_limit({RefusalKind::batch}, std::exchange(failed_batch_, 0));
    endpoint_.answered(served);
    served_at_ = Clock::now();
  }

  void refused(size_t index, const Refusal& refusal, bool others_were_served) {
    using enum RefusalKind;
    if (refusal.kind == rate) {
      endpoint_.met_limit(refusal, 1);
      rate_refusal_ = refusal;
      if (Clock::now() - served_at_ > 2 * longest_rate_wait) throw Refused(refusal);
      return waiting_.push_front(index);
    }
    // A server that runs out of time or room fails the rest of a batch.
    if (others_were_served && (refusal.kind == passing || refusal.kind == size || refusal.kind == timeout ||
                               refusal.kind == batch)) {
      if (resends_[index]++ > 0) per_request_ = std::max<int64_t>(1, per_request_ / 2);
      return waiting_.push_back(index);
    }
    if (refusal.kind == not_yet_known && resends_[index]++ < resends_when_behind)
      return waiting_.push_back(index);
    if (!handlers_.on_refusal) throw Refused(refusal);
    if (handlers_.on_refusal(index, refusal) == OnRefusal::send_no_more) waiting_.clear();
  }

  RpcClient& client_;
  EndpointAccess& endpoint_;
  const std::vector<Call>& calls_;
  const Handlers& handlers_;
  std::vector<int> resends_;
  std::deque<size_t> waiting_;
  std::map<size_t, Request> in_flight_;
  std::vector<size_t> outsize_;
  int64_t per_request_ = 1;
  int64_t batch_ceiling_ = INT64_MAX;
  int64_t failed_batch_ = 0;  ///< Its size, which is a limit if a smaller one is then served.
  size_t max_reply_bytes_ = usual_reply_bytes;
  std::optional<Refusal> rate_refusal_;
  Instant served_at_ = Clock::now();
};

void RpcClient::send(EndpointAccess& endpoint, const std::vector<Call>& calls, int64_t per_request,
                     const Handlers& handlers) {
  Exchange(*this, endpoint, calls, handlers).run(per_request);
}

}  // namespace ethidx::evm
