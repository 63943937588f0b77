#pragma once

#include "ethidx/abi/catalog.hpp"
#include "ethidx/config/block_expression.hpp"
#include "ethidx/model/factory.hpp"
#include "ethidx/model/filter.hpp"
#include "ethidx/model/parameter_index.hpp"
#include "ethidx/model/task.hpp"

namespace ethidx::config {

/// An ABI with no events is a mistake, unless there are calls to decode.
enum class AbisAre { for_its_tasks, for_any_stored_rows };

/// The option that filters on each of a log's topics.
inline constexpr std::array<OptionName, max_topics> topic_options{"event", "topic1", "topic2", "topic3"};

/// An Aptos handle, whose id and first sequence number only an endpoint can give.
struct HandleRequest {
  Handle handle;
  Value place;
  std::optional<int64_t> first = 0;  ///< Nothing for `earliest`.
  std::optional<int64_t> last;
};

/// What the user asks of one stream, checked as far as it can be without the chain.
struct StreamRequest {
  std::string name;
  Filter filter;
  std::vector<abi::Abi> abis;
  std::vector<abi::Declaration> signatures;  ///< Bare ones, from `--event`.
  std::optional<Verification> verify;
  std::vector<ParameterIndex> indexes;  ///< Filled by `read_stream_requests`.
  std::set<TaskCode> tasks;
  std::optional<FactoryRule> factory;
  std::optional<HandleRequest> handle;
};

StreamRequest read_stream_request(const Settings& settings, AbisAre abis_are = AbisAre::for_its_tasks);

/// Reads each stream's request. Throws UsageError if two different ABI files have one name.
std::vector<StreamRequest> read_stream_requests(const std::vector<Settings>& streams,
                                                AbisAre abis_are = AbisAre::for_its_tasks);

/// The events that `value` names or spells out. One that is spelled out joins the request's declarations, for
/// the contracts `addresses`.
std::vector<abi::Declaration> read_events(const Value& value, StreamRequest& request,
                                          const std::set<Address>& addresses, bool use_library);

/// For messages: "events, transactions or blocks".
std::string task_choices();

/// Empty if none is named.
std::set<TaskCode> tasks_in(const Settings& settings);

bool uses_library(const Settings& settings);

}  // namespace ethidx::config
