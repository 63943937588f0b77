#include "envelope.hpp"

#include <fmt/core.h>

#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::evm {
namespace {

constexpr size_t classified_bytes = 2000;
constexpr auto ok = simdjson::SUCCESS;

std::string text_of(Json value) {
  std::string_view text;
  return value.get(text) == ok ? std::string(text) : simdjson::minify(value);
}

class ReplyReader {
 public:
  ReplyReader(const net::HttpReply& reply, const std::vector<SentCall>& calls, const EndpointConfig& endpoint)
      : reply_(reply), calls_(calls), endpoint_(endpoint) {}

  std::vector<Answer> read(simdjson::dom::parser& parser) const {
    if (reply_.failure != net::HttpFailure::none) return refuse_all(kind_of(reply_.failure), reply_.error);
    Json root;
    if (parser.parse(reply_.body).get(root) != ok) return not_json_rpc();
    std::vector<Json> items;
    if (simdjson::dom::array batch; root.get(batch) == ok) {
      for (const Json item : batch) items.push_back(item);
    } else {
      items.push_back(root);
    }
    if (Json error; items.size() == 1 && has_error(items[0], error)) return refuse_all(error_in(error));
    if (items.empty() || (items.size() == 1 && items[0]["result"].error() != ok)) return not_json_rpc();
    return match(items);
  }

 private:
  static RefusalKind kind_of(net::HttpFailure failure) {
    switch (failure) {
      case net::HttpFailure::unreachable: return RefusalKind::unreachable;
      case net::HttpFailure::timeout: return RefusalKind::timeout;
      case net::HttpFailure::too_large: return RefusalKind::size;
      default: return RefusalKind::passing;
    }
  }

  static bool has_error(Json item, Json& error) { return item["error"].get(error) == ok && !error.is_null(); }

  [[nodiscard]] std::vector<Answer> match(const std::vector<Json>& items) const {
    std::vector<Answer> answers = refuse_all(RefusalKind::passing, "the reply left out a call");
    std::vector<bool> answered(calls_.size());
    for (const Json item : items) {
      Json id;
      Json error;
      const bool has_id = item["id"].get(id) == ok && !id.is_null();
      if (!has_id && has_error(item, error)) return refuse_all(error_in(error));
      const auto call =
          std::ranges::find(calls_, has_id ? parse_integer(text_of(id)) : std::nullopt, &SentCall::id);
      const auto index = static_cast<size_t>(call - calls_.begin());
      if (call == calls_.end() || answered[index])
        return refuse_all(RefusalKind::passing, "the reply has a wrong id");
      answered[index] = true;
      answers[index] = answer_in(item, *call);
    }
    return answers;
  }

  [[nodiscard]] Answer answer_in(Json item, const SentCall& call) const {
    Json value;
    if (has_error(item, value)) return refusal(error_in(value), call);
    if (item["result"].get(value) != ok) return Refusal{RefusalKind::passing, "the reply has no result"};
    // Nethermind marks a list that it cut short only by this member.
    if (Json status; item["_streamStatus"].get(status) == ok && text_of(status) != "complete") {
      return Refusal{RefusalKind::size, "the reply was cut short" +
                                            (endpoint_.added ? "" : ": " + printable(text_of(status), 40))};
    }
    return value;
  }

  [[nodiscard]] RpcError error_in(Json error) const {
    RpcError read{.http_status = reply_.status, .retry_after = reply_.retry_after};
    if (int64_t code = 0; error["code"].get(code) == ok) read.code = code;
    Json part;
    read.text = text_of(error["message"].get(part) == ok ? part : error);
    if (error["data"].get(part) == ok && !part.is_null()) read.text += " " + text_of(part);
    read.text.resize(std::min(read.text.size(), classified_bytes));
    return read;
  }

  [[nodiscard]] std::vector<Answer> not_json_rpc() const {
    const std::string_view body = trim(reply_.body);
    // The words in a result that was cut off say nothing of why.
    const bool is_result = body.substr(0, 200).find("\"result\"") != std::string_view::npos;
    if (reply_.status == 200 && (body.empty() || is_result)) {
      return refuse_all(RefusalKind::passing,
                        body.empty() ? "the reply is empty" : "the reply is broken JSON");
    }
    return refuse_all(
        {reply_.status, std::nullopt, std::string(body.substr(0, classified_bytes)), reply_.retry_after});
  }

  [[nodiscard]] std::string words_of(const RpcError& error) const {
    // Whoever added it could otherwise read any server that ethidx can reach.
    if (endpoint_.added) return error.code ? fmt::format("error {}", *error.code) : "no JSON-RPC reply";
    return error.text.starts_with('<') ? "an HTML page" : safe(error.text);
  }

  [[nodiscard]] Refusal refusal(const RpcError& error, const SentCall& call) const {
    Refusal refused = classify(error, call.asked);
    const std::string status = error.http_status == 200 ? "" : fmt::format("HTTP {} ", error.http_status);
    refused.message = trim(fmt::format("{}: {}{}", call.asked.method, status, words_of(error)));
    return refused;
  }

  [[nodiscard]] std::vector<Answer> refuse_all(const RpcError& error) const {
    std::vector<Answer> answers;
    answers.reserve(calls_.size());
    for (const SentCall& call : calls_) {
      Refusal refused = refusal(error, call);
      // One error for a whole batch does not say which of its calls has reverted.
      if (calls_.size() > 1 && is_halt(refused.kind)) refused.kind = RefusalKind::batch;
      answers.emplace_back(std::move(refused));
    }
    return answers;
  }

  [[nodiscard]] std::vector<Answer> refuse_all(RefusalKind kind, const std::string& cause) const {
    return {calls_.size(), Refusal{kind, safe(cause)}};
  }

  [[nodiscard]] std::string safe(const std::string& text) const {
    return printable(redact(text, endpoint_.url, endpoint_.headers));
  }

  const net::HttpReply& reply_;
  const std::vector<SentCall>& calls_;
  const EndpointConfig& endpoint_;
};

}  // namespace

std::string request_text(const SentCall& call, std::string_view params) {
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"method":"{}","params":{}}})", call.id, call.asked.method,
                     params);
}

std::vector<Answer> read_answers(const net::HttpReply& reply, const std::vector<SentCall>& calls,
                                 const EndpointConfig& endpoint, simdjson::dom::parser& parser) {
  return ReplyReader(reply, calls, endpoint).read(parser);
}

}  // namespace ethidx::evm
