#include "ethidx/config/broker_settings.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/config/database_settings.hpp"

namespace ethidx::config {
namespace {

// With the longest ending, a queue's name must fit AMQP's 255 bytes.
constexpr size_t longest_prefix = 200;

std::string prefix_in(const Value& value) {
  const std::string& text = value.text;
  if (text.empty() || text != printable(text, longest_prefix) || (text + ".").starts_with("amq."))
    throw value.wrong("give one line of at most {} bytes; RabbitMQ keeps amq for itself", longest_prefix);
  return text;
}

}  // namespace

std::optional<queue::BrokerSettings> broker_settings(const Settings& settings) {
  const auto url = settings.find("broker");
  if (!url || url->text.empty()) return std::nullopt;
  queue::BrokerSettings broker;
  try {
    broker.url = queue::parse_broker_url(url->text);
  } catch (const UsageError& error) {
    throw url->wrong("{}", error.what());
  }
  for (std::string* const file : {&broker.url.ca_file, &broker.url.certificate_file, &broker.url.key_file}) {
    if (!file->empty()) *file = std::filesystem::path(url->folder) / *file;
  }
  broker.prefix = prefix_in(settings.get("queue-prefix"));
  broker.startup_wait = startup_wait(settings);
  return broker;
}

}  // namespace ethidx::config
