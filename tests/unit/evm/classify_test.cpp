#include "ethidx/evm/classify.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <catch2/catch.hpp>
#include <map>

#include "ethidx/base/files.hpp"
#include "support/shared_data.hpp"

namespace ethidx::evm {
namespace {

using enum RefusalKind;
namespace json = boost::json;

constexpr Asked wide{.method = "eth_getLogs", .blocks = 200'000, .filter_size = 2000};
constexpr Asked receipts{.method = "eth_getBlockReceipts"};
constexpr Asked headers{.method = "eth_getBlockByNumber", .calls = 500};

Asked logs_of(int64_t blocks) {
  return {.method = "eth_getLogs", .blocks = blocks};
}

Refusal read(std::string text, const Asked& asked = wide, long status = 200) {
  return classify({.http_status = status, .text = std::move(text)}, asked);
}

int64_t wait_ms(const Refusal& refusal) {
  return refusal.wait.value_or(0s) / 1ms;
}

struct Sample {
  std::string text;
  int64_t number = 0;  ///< The limit, block or wait that it states.
};

void check_all(RefusalKind kind, const std::vector<Sample>& samples) {
  for (const Sample& sample : samples) {
    INFO(sample.text);
    const Refusal refusal = read(sample.text, kind == batch ? headers : wide);
    CHECK(to_string(refusal.kind) == to_string(kind));
    CHECK(refusal.limit.value_or(refusal.block.value_or(wait_ms(refusal))) == sample.number);
  }
}

std::optional<int64_t> number_in(const json::object& object, std::string_view key) {
  const json::value* value = object.if_contains(key);
  return value && value->is_int64() ? std::optional(value->as_int64()) : std::nullopt;
}

std::string text_of(const json::value& value) {
  return value.is_string() ? std::string(value.as_string()) : json::serialize(value);
}

RpcError recorded_error(const json::object& entry) {
  RpcError error{.http_status = number_in(entry, "http_status").value_or(200)};
  if (const json::value* sent = entry.if_contains("headers");
      sent && sent->as_object().contains("Retry-After")) {
    error.retry_after = std::chrono::seconds(std::stoi(text_of(sent->at("Retry-After"))));
  }
  const json::value& body = entry.at("body");
  if (body.is_string()) {
    error.text = text_of(body);
    return error;
  }
  const json::object& fields = (body.is_array() ? body.at(0) : body).at("error").as_object();
  error.code = number_in(fields, "code");
  error.text = text_of(fields.at("message"));
  if (const json::value* data = fields.if_contains("data")) error.text += " " + text_of(*data);
  return error;
}

RefusalKind recorded_kind(const json::object& entry) {
  static const std::map<std::string, RefusalKind> kinds = {{"range_too_wide", range},
                                                           {"too_many_results", results},
                                                           {"response_too_large", size},
                                                           {"batch_too_large", batch},
                                                           {"too_many_addresses", filter_size},
                                                           {"filter_needs_address", needs_address},
                                                           {"rate_limited", rate},
                                                           {"quota_exhausted", quota},
                                                           {"unauthorized", auth},
                                                           {"method_unsupported", method},
                                                           {"history_pruned", pruned},
                                                           {"block_not_yet_known", not_yet_known},
                                                           {"timeout", timeout},
                                                           {"transient", passing}};
  return kinds.at(text_of(entry.at(entry.contains("variant") ? "variant" : "meaning")));
}

/// The recording has few requests, so each error gets one that could have drawn it.
Asked request_for(const json::object& entry, const RpcError& error) {
  if (recorded_kind(entry) == batch) return headers;
  if (error.text.find("eth_blockNumber") != std::string::npos) return {.method = "eth_blockNumber"};
  if (error.text.find("too large (2000)") != std::string::npos) return logs_of(2000);
  Asked asked = wide;
  asked.blocks = number_in(entry, "request_blocks").value_or(wide.blocks);
  return asked;
}

TEST_CASE("every recorded refusal is read as labelled") {
  const auto path = test::shared_data("rpc-refusals.json");
  if (!path) return;
  const json::value recording = json::parse(read_text_file(*path, 1 << 20));
  REQUIRE_FALSE(recording.as_array().empty());
  for (const json::value& value : recording.as_array()) {
    const json::object& entry = value.as_object();
    const RpcError error = recorded_error(entry);
    INFO(error.text);
    const Refusal refusal = classify(error, request_for(entry, error));
    CHECK(to_string(refusal.kind) == to_string(recorded_kind(entry)));
    if (refusal.kind == range) CHECK(refusal.limit == number_in(entry, "max_blocks"));
    if (refusal.kind == batch) CHECK(refusal.limit == number_in(entry, "max_batch"));
    CHECK(wait_ms(refusal) == number_in(entry, "retry_after_ms").value_or(0));
    CHECK(refusal.block.value_or(-1) + 1 == number_in(entry, "earliest_block").value_or(0));
  }
}

TEST_CASE("a reading that cannot be true of the request is dropped") {
  CHECK(read("block range is too wide", logs_of(1)).kind == passing);
  CHECK(read("block range is too wide", receipts).kind == passing);
  CHECK(read("too many results", receipts).kind == passing);
  CHECK(read("too many results", logs_of(1)).kind == results);
  CHECK(read("batch too large").kind == passing);
  CHECK(read("too many addresses", logs_of(5)).kind == passing);
  CHECK(read("specify an address", {.method = "eth_getLogs", .blocks = 5, .has_address = true}).kind ==
        passing);
  CHECK(read("method not found", headers).kind == passing);
  CHECK(read("method not found", receipts).kind == method);
  CHECK(read("history is pruned", {.method = "eth_chainId"}).kind == passing);
}

TEST_CASE("a bare limit is a range until one block is refused") {
  CHECK(read("limit exceeded", logs_of(2)).kind == range);
  CHECK(read("limit exceeded", logs_of(1)).kind == method);
  CHECK(read("limit exceeded", logs_of(1), 429).kind == rate);
  CHECK(read("limit exceeded", receipts).kind == passing);
}

TEST_CASE("a limit that the request kept is false") {
  CHECK(read("ranges over 10000 blocks are not supported", logs_of(300)).kind == passing);
  CHECK(read("max block range 1000", logs_of(1000)).kind == passing);
  CHECK(read("max block range 1000", logs_of(1001)).limit == 1000);
  CHECK_FALSE(read("batch limit 1000 exceeded", headers).limit);
}

TEST_CASE("echoes, block numbers and codes are no limits") {
  for (const char* text :
       {"block range too large (2000)", "max block range exceeded: 1999",
        "range exceeds the limit: from 100 to 2099", "block range over limit, code -32005",
        "block range limit exceeded at block 18000000", "range too wide, try [0x64, 0x832]"}) {
    INFO(text);
    CHECK(read(text, logs_of(2000)).kind == range);
    CHECK_FALSE(read(text, logs_of(2000)).limit);
  }
}

TEST_CASE("a much narrower suggestion is a limit for a range alone") {
  CHECK(read("range too wide, try [0x100, 0x163]").limit == 100);
  CHECK(read(R"(range too wide {"from":"0x100","to":"0x163"})").limit == 100);
  CHECK_FALSE(read("too many logs, try [0x100, 0x163]").limit);
}

TEST_CASE("the status speaks where the words do not") {
  CHECK(read("", wide, 413).kind == range);
  CHECK(read("Payload Too Large", wide, 413).kind == range);
  CHECK(read("Request Entity Too Large", headers, 413).kind == batch);
  CHECK(read("", wide, 401).kind == auth);
  CHECK(read("", wide, 402).kind == quota);
  CHECK(read("Forbidden", wide, 403).kind == auth);
  CHECK(read("Those blocks are for members", wide, 403).kind == passing);
  CHECK(read("Method Not Allowed", wide, 405).kind == passing);
  CHECK(read("you need an API key for more", wide, 429).kind == rate);
  CHECK(read("block range too large", wide, 429).kind == range);
  CHECK(read("", wide, 504).kind == timeout);
}

TEST_CASE("the longer of two waits is kept, up to a day") {
  CHECK(classify({.http_status = 429, .text = "retry in 1m30s", .retry_after = 5s}, wide).wait == 90s);
  CHECK(classify({.http_status = 503, .retry_after = 0s}, wide).wait == 0s);
  CHECK(classify({.http_status = 429, .retry_after = 100h}, wide).wait == 24h);
  CHECK(read("retry in " + std::string(40, '9') + " days").wait == 24h);
  CHECK_FALSE(read("failed after retrying 3 times").wait);
}

TEST_CASE("a web page is read by what it shows") {
  const std::string head =
      "<html><style>.rate-limit{max-width:9px}</style><script>var e='invalid key'</script>";
  CHECK(read(head + "<p class='unauthorized'>Bad gateway<!-- too many requests -->", wide, 502).kind ==
        passing);
  CHECK(read(head + "<script>setTimeout(throttle", wide, 503).kind == passing);
  CHECK(read(head + "<h1>Too many requests</h1>", wide, 503).kind == rate);
  CHECK(read(head + "<h1>403 Forbidden</h1>", wide, 403).kind == auth);
  CHECK(read("<html><h1>Fast archive nodes with no rate limits</h1>").kind == passing);
}

TEST_CASE("long and odd texts are passing") {
  for (const char filler : {'<', '9', 'a', '.', ',', '\0', '\xff'}) {
    CHECK(read(std::string(1 << 20, filler)).kind == passing);
  }
}

// Model-labelled: wordings of providers and clients that are not in the recording, and invented paraphrases.
// clang-format off

TEST_CASE("wordings of ranges that are too wide, with the limit in blocks") {
  check_all(range, {
    {"requested too many blocks from 1000000 to 1199999, maximum is set to 2048", 2048},
    {"please limit the query to at most 1000 blocks", 1000},
    {"eth_getLogs exceeds the range allowed for your plan (199999 > 500)", 500},
    {"Block range limit exceeded. See more details at https://docs.chainstack.com/docs/limits#evm-range-limits"},
    {"query must be smaller than size 1024", 1024},
    {"block range exceeds 1000", 1000},
    {R"(invalid params {"error_id":"4ed94073-0317","payload":"range 199999 is bigger than range limit 2000"})", 2000},
    {"block range is larger than max block range, block range = 200000, max block range = 5000", 5000},
    {"block range too high"},
    {"Requested range exceeds maximum RPC range limit"},
    {"Exceeded maximum block range: 1000", 1000},
    {"GetLogs query must not cover over 3,000 blocks", 3000},
    {"logs are limited to a 10000 block range", 10000},
    {"Exceeded max block range for eth_getLogs: 100 (Moralis)", 100},
    {"The gap between from_epoch and to_epoch is larger than max_gap (from: 18000000, to: 18199999, max_gap: 1000)", 1000},
    {"invalid epoch range: range between to and from blocks is too large (maximum: 2880)", 2880},
    {"Cannot request logs over more than 5000 blocks", 5000},
    {"toBlock - fromBlock must not be greater than 2000", 2000},
    {"You may scan 750 blocks per call on this tier", 750},
    {"Window too wide: keep it to 250 blocks or fewer", 250},
    {"invalid block range: too many blocks"},
    {"Block range is too large, upgrade to an archive plan for ranges over 100 blocks", 100},
    {"eth_getLogs: block span of 200000 is not permitted (permitted: 10000)", 10000},
    {"Log queries cannot cover more than 2k blocks", 2000},
    {"Range too big. Max: 500", 500},
    {R"(BLOCK_RANGE_TOO_LARGE {"maxBlockRange":1000,"requested":200000})", 1000},
    {"You asked for 200000 blocks but we only scan 5000 at a time", 5000},
    {"free users may query up to 100 blocks per request; get an API key for more", 100},
    {"fromBlock and toBlock are too far apart (limit 1000)", 1000},
    {"difference between toBlock and fromBlock should be less than or equal to 3500", 3500},
    {"Please use a smaller block interval"},
    {"the query spans 200000 blocks, over the allowed 10000", 10000},
    {"log range limit is 1000", 1000},
    {"Requested block span is not acceptable"},
    {"Invalid eth_getLogs request. 'fromBlock'-'toBlock' range too large. Max range: 800", 800},
    {"block range must be between 1 and 2000", 2000},
    {"block range must be less than 1000", 999},
    {"eth_getLogs supports a maximum of 30 blocks with your current plan", 30},
    {"Block range exceeds the current limit of 10000 blocks", 10000},
    {"Blocks per query limit exceeded: 1000", 1000},
    {"getLogs window may not be wider than 1500 blocks", 1500},
    {"Cannot process more than 4096 blocks in a single eth_getLogs call", 4096},
    {"Span limit: 200. Requested: 200000.", 200},
    {"the requested interval is excessive"},
    {"from/to distance 199999 > 5000", 5000},
    {"Please keep log queries under 2,501 blocks", 2500},
    {"Your plan allows a block range of 50. Upgrade for more.", 50},
    {"too many blocks requested (200000), limit 10000", 10000},
    {"This tier is restricted to ranges of 2,000 blocks", 2000},
    {"eth_getLogs: requested 200000 blocks, allowed 1000", 1000},
    {"Sorry, that is a lot of blocks. We do 64 blocks max.", 64},
    {"block range limit exceeded: max 10000, got 200000", 10000},
    {"Filter block range is greater than the configured maximum of 5000", 5000},
    {"Archive node: maximum block range is 500", 500},
    {"Block range from 18000000 to latest exceeds 1000 blocks", 1000},
    {"scan depth limited to 100 blocks", 100},
  });
}

TEST_CASE("wordings of too many results, with the limit in logs") {
  check_all(results, {
    {"logs matched by query exceeds limit of 10000", 10000},
    {"query exceeds max results 20000, retry with the range 18000000-18000431", 20000},
    {"Query returned more than 10000 results. Try with this block range [0x1, 0x2].", 10000},
    {"logs count exceeds the limit 50000", 50000},
    {"This query would produce 81234 events; the ceiling is 5000", 5000},
    {"Result set too large, please narrow your query"},
    {"The number of matching logs is above the maximum of 1000", 1000},
    {"too many results, max 150", 150},
    {"Your filter matched over 10,000 events. Narrow the block range.", 10000},
    {"log limit of 2000 reached", 2000},
    {"result window is capped at 10000 entries", 10000},
    {"cannot return more than 5k logs at once", 5000},
    {R"(LOG_COUNT_EXCEEDED {"max":1000})", 1000},
    {"Exceeded max results limit of 10000 for block range 100 to 200099", 10000},
    {"filter yields in excess of 10000 logs", 10000},
    {"response would contain too many entries"},
    {"Matches truncated: 2500 is the most we return", 2500},
    {"hit the 20000 log cap", 20000},
    {"Number of events exceeds 10000, use pagination", 10000},
    {"The query has too many matches (limit: 1000)", 1000},
    {"query exceeds limit of 10000 logs, retry with the range 5-9", 10000},
  });
}

TEST_CASE("wordings of replies that are too large") {
  check_all(size, {
    {"response size should not greater than 10000000 bytes"},
    {"response too large"},
    {"Response size is larger than 150MB limit"},
    {"rpc error: code = ResourceExhausted desc = grpc: received message larger than max (5242880 vs. 4194304)"},
    {"the answer would not fit in 10 MiB"},
    {"Too much data in the result: add topics or shrink the range"},
    {"Reply exceeds 25 MB"},
    {"maximum response size reached"},
    {"payload size limit hit while encoding the result"},
    {"response body is bigger than the gateway allows"},
    {"Output is too large to send"},
    {"encoded response surpasses 8388608 bytes"},
    {"result is too large: 31457280 bytes"},
    {"Response length limit exceeded"},
  });
}

TEST_CASE("wordings of batches that are too large, with the limit in calls") {
  check_all(batch, {
    {R"(Batch size limit exceeded {"limit":100})", 100},
    {"too many RPC calls in batch request, at most 50 allowed", 50},
    {"Batch requests are not supported", 1},
    {"batch size 500 exceeds maximum of 20", 20},
    {"Batch request amount 500 exceeds max 100", 100},
    {"A request array may hold no more than 25 items", 25},
    {"Only 10 requests are allowed per batch", 10},
    {"JSON-RPC batching is disabled", 1},
    {"Too many requests in one batch (max 40)", 40},
    {"batch length must not exceed 5", 5},
    {"at most 100 calls may be sent together", 100},
    {"batches are capped at 30 entries", 30},
    {"Batch too big"},
    {"up to 8 calls per batch on the free plan", 8},
    {"Maximum batch size is 50", 50},
    {"Too many calls: send 10 or fewer per request", 10},
  });
}

TEST_CASE("wordings of filters that are too long, with the limit in values") {
  check_all(filter_size, {
    {"Please, specify less number of addresses in the getLogs query"},
    {"exceed max topics"},
    {"too many addresses in filter: 2000, limit 100", 100},
    {"A filter can name at most 10 contract addresses", 10},
    {"address list too long (max 50)", 50},
    {"number of topics exceeds the limit of 1000", 1000},
    {"Up to 9 addresses per filter", 9},
    {"no more than 20 addresses may be given", 20},
    {"topic filter has too many alternatives"},
    {"Exceeded the maximum number of addresses: 5", 5},
  });
}

TEST_CASE("wordings of a missing address") {
  check_all(needs_address, {
    {"eth_getLogs requires an address filter"},
    {"address field is mandatory on the public endpoint"},
    {"Queries without a contract address are not allowed"},
    {"Filter must contain at least one address"},
    {"Open-ended log queries are not permitted: set the address parameter"},
    {"address cannot be empty"},
    {"An address filter is needed for log queries on this plan"},
    {"getLogs without address is disabled"},
    {"contract address is required"},
  });
}

TEST_CASE("wordings of rate limits, with the wait in milliseconds") {
  check_all(rate, {
    {R"(project ID request rate exceeded {"rate":{"allowed_rps":10,"backoff_seconds":30,"current_rps":13.3}})", 30000},
    {"15/second request limit reached - reduce calls per second or upgrade your account at quicknode.com"},
    {"You've exceeded the RPS limit available on the current plan."},
    {"call rate limit exhausted, retry in 10m0s", 600000},
    {R"(Rate limit reached {"try_again_in":"250ms"})", 250},
    {"You have reached the maximum CUPS limit. Please upgrade your plan"},
    {"IP Rate limit exceeded on eth_getLogs"},
    {"Easy there! Slow down and come back in 1.5 seconds", 1500},
    {"Too many concurrent requests from your IP"},
    {"Rate limit exceeded. Reduce your batch size or block range."},
    {"Exceeded the quota usage of 100 requests per 10s"},
    {R"(request throttled {"retryAfterMs":2000})", 2000},
    {"You are sending requests too quickly"},
    {"Request limit hit, wait 5 seconds", 5000},
    {"max 25 req/s on the public endpoint"},
    {"RATE_LIMITED"},
    {"burst capacity exceeded"},
    {"Quota exceeded, retry after 3s", 3000},
    {"Requests per minute exceeded for this API key"},
    {"Too many in-flight requests"},
    {"Your IP is temporarily banned for excessive requests"},
    {"call frequency is too high"},
    {"Cool down for 10 seconds before sending more requests", 10000},
    {"You exceeded 300 calls / 60 s"},
    {"request limit exceeded, please try again later"},
    {"Token bucket is empty"},
    {"Too many requests. Retry after 1 second.", 1000},
    {"Limit of 20 requests/second exceeded"},
    {"You have been throttled"},
    {"Out of request tokens, refill in 12s", 12000},
    {"max concurrency reached"},
  });
}

TEST_CASE("wordings of spent quotas, with the wait in milliseconds") {
  check_all(quota, {
    {"daily request count exceeded, request rate limited"},
    {"You have reached the free tier limits. Upgrade to continue"},
    {"You've reached your monthly quota limit"},
    {"Your plan's included usage has been consumed"},
    {"Insufficient credits, top up your account"},
    {"ran out of cu"},
    {"Payment Required"},
    {"Monthly request allowance used up"},
    {"No compute units remaining for this billing cycle"},
    {"Account balance is too low"},
    {"You have used all 100000 requests of your free plan"},
    {"Daily limit reached, resets in 2 hours", 7200000},
    {"credits exhausted"},
    {"Your free credits have run out"},
    {"weekly cap reached for this key"},
    {"Plan limit reached. Upgrade at https://example.org/rate-limits"},
    {"API credits depleted for this month"},
    {"You exceeded your current quota, please check your plan and billing details"},
    {"Free trial is over, add a payment method"},
  });
}

TEST_CASE("wordings of refused keys") {
  check_all(auth, {
    {"invalid project id"},
    {"API key disabled"},
    {"Token is invalid"},
    {"Unspecified origin not on whitelist."},
    {"rejected due to project ID settings"},
    {"Access token missing or invalid."},
    {"ETH_MAINNET is not enabled for this app. Visit this page to enable the network"},
    {"Your subscription has expired"},
    {"Authentication required"},
    {"API key not found"},
    {"The provided token has been revoked"},
    {"missing Authorization header"},
    {"Please sign up for an API key to use this endpoint"},
    {"Access denied"},
    {"signature is invalid: JWT verification failed"},
    {"bad credentials"},
    {"This endpoint requires an API key"},
    {"Your IP address is not on the allowlist"},
    {"api-key header is required"},
    {"Invalid API key provided"},
    {"Key is not authorized for this network"},
    {"401 Unauthorized"},
  });
}

TEST_CASE("wordings of methods that are not served") {
  check_all(method, {
    {"Unsupported method: eth_getLogs"},
    {"rpc method is not whitelisted"},
    {"eth_getLogs is disabled on this endpoint"},
    {"The method 'eth_getLogs' is not supported."},
    {"Method eth_getLogs is not included in your current plan"},
    {"API key is not allowed to access method"},
    {"This node does not serve eth_getLogs"},
    {"eth_getLogs is only available to paying customers"},
    {"eth_getLogs has been turned off for public users"},
    {"Unknown RPC method"},
    {"Log queries are not supported on this endpoint"},
    {"method not allowed"},
    {"no handler for eth_getLogs"},
    {"eth_getLogs is not offered here"},
    {"The eth namespace is disabled"},
    {"Method eth_getLogs requires a premium plan"},
    {"eth_getLogs is not available on the free tier"},
    {"Requested method is blocked by the administrator"},
  });
}

TEST_CASE("wordings of pruned history, with the last missing block") {
  check_all(pruned, {
    {"height 100 is not available, lowest height is 5000000", 4999999},
    {"missing trie node 5e3f9a1c (path ) state is not available"},
    {"old data not available due to pruning"},
    {"Archive, Debug and Trace requests are not available on your current plan."},
    {"This endpoint only serves the last 128 blocks"},
    {"history has been pruned for blocks before 15537393", 15537392},
    {"Receipts for this block are no longer stored"},
    {"logs are available from block 2000000 onwards", 1999999},
    {"requested block is too far in the past"},
    {"cannot lookback more than 24h0m0s"},
    {"Block 17 is pruned; first retained block is 900000", 899999},
    {"This is not an archive node"},
    {"Data before block 12000000 is unavailable", 11999999},
    {"block is outside the retention window"},
    {"Blocks older than 7 days require a paid plan"},
    {"requested block 12 is below the earliest available block 500000", 499999},
    {"historical data is not available on this node"},
    {"ancient block sync: block body was removed"},
    {"node was started from a snapshot at block 70000 and has nothing earlier"},
    {"logs that old have been deleted"},
    {"node only has blocks from 3000000", 2999999},
    {"we keep 90000 blocks of history"},
    {"Requested block is too old for a full node"},
    {"oldest block on this node: 800", 799},
    {"Block is no longer available on this node"},
    {"the node has pruned blocks below 100000", 99999},
    {"Logs for this range have expired"},
    {"Historical queries need an archive endpoint"},
  });
}

TEST_CASE("wordings of blocks beyond the head") {
  check_all(not_yet_known, {
    {"header not found"},
    {"cannot query unfinalized data"},
    {"requested to block 18199999 after last accepted block 18199990"},
    {"One of the blocks specified in filter (fromBlock, toBlock or blockHash) cannot be found"},
    {"height 18199999 must be less than or equal to the current blockchain height 18199990"},
    {"toBlock is greater than latest block"},
    {"block range extends beyond current head block: requested 18199999, head 18199990"},
    {"Block with such an ID doesn't exist yet"},
    {"We can't execute this request: the node is still syncing"},
    {"block 18199999 has not been indexed yet"},
    {"toBlock 18199999 is ahead of the chain head 18199990"},
    {"requested block number is higher than the current block number"},
    {"block number too high"},
    {"end block is out of bounds: latest is 18199990"},
    {"header for hash not found"},
    {"finalized block not found"},
    {"block 18199999 is not available yet"},
    {"requested height is beyond the latest known block"},
    {"the chain has not reached that block"},
    {"toBlock exceeds current height 18199990"},
    {"block is in the future"},
    {"Requested block 18199999 is newer than the node's head"},
    {"could not find block 18199999"},
  });
}

TEST_CASE("wordings of null rounds") {
  check_all(no_block, {
    {"requested epoch was a null round (4500000)"},
  });
}

TEST_CASE("wordings of timeouts") {
  check_all(timeout, {
    {"Query timeout exceeded. Consider reducing your block range."},
    {"context deadline exceeded"},
    {"eth_getLogs query was canceled due to enabled timeout"},
    {"The query took too long to run"},
    {"upstream request timeout"},
    {"execution exceeded the 10 second time limit"},
    {"Query duration must not exceed 10 seconds"},
    {"deadline reached while scanning"},
    {"i/o timeout"},
  });
}

TEST_CASE("wordings of faults that only look like refusals") {
  check_all(passing, {
    {"no backend is currently healthy to serve traffic"},
    {"Internal error"},
    {"Service temporarily unavailable"},
    {"upstream connect error or disconnect/reset before headers"},
    {"invalid argument 0: hex string without 0x prefix"},
    {"method handler crashed"},
    {"Unable to complete request at this time."},
    {"runtime error: index out of range [3] with length 3"},
    {"leveldb: not found"},
    {"authentication service is unavailable, try again later"},
    {"too many open files"},
    {"max retries exceeded"},
    {"dial tcp: missing address"},
    {"invalid character '<' looking for beginning of value"},
    {"Something went wrong, please try again"},
    {"All upstreams failed for method eth_getLogs"},
    {"server is overloaded"},
    {"database connection limit reached"},
    {"connection reset by peer"},
    {"failed to read header: i/o error"},
    {"no archive node is reachable right now"},
    {"invalid params"},
    {"eth_getLogs failed: service not available"},
    {"unexpected end of JSON input"},
    {"key not found"},
    {"could not check the quota: store unreachable"},
    {"Bad gateway"},
    {"node is restarting"},
    {"failed to decode receipts: rlp: value size exceeds available input length"},
    {"invalid account state"},
    {"No nodes available for this request"},
    {"upstream responded with an invalid message"},
    {"error while loading history index, please retry"},
    {"internal server error, request id 5512"},
    {"Node is unhealthy"},
    {"please try again later"},
    {"panic: nil pointer dereference at address 0x0"},
    {"backend is down for maintenance"},
    {"invalid opcode: unknown"},
  });
}
// clang-format on

}  // namespace
}  // namespace ethidx::evm
