#include "ethidx/config/output_request.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/config/aptos_request.hpp"
#include "ethidx/net/http_client.hpp"

namespace ethidx::config {
namespace {

Value required_key(const Settings& section, OptionName name, std::string_view meaning) {
  if (auto value = section.find(name)) return std::move(*value);
  throw section.find("section").value().wrong("give it `{}`: {}", name.member(), meaning);
}

WebhookRequest read_webhook(const Settings& section) {
  const Value name = section.find("section").value();
  if (name.text.empty() || name.text != printable(name.text, 100))
    throw name.wrong("a webhook's name must be one line of at most 100 bytes");
  const Value url = required_key(section, "webhook.url", "where the messages go");
  WebhookRequest request{{name.text, std::string(trim(url.text))}};
  outputs::WebhookSettings& settings = request.settings;
  if (const auto problem = net::http_url_problem(settings.url)) throw url.wrong("{}", *problem);

  constexpr std::string_view form =
      "whsec_ and the base64 of 24 to 64 bytes, as from `echo whsec_$(openssl rand -base64 32)`";
  required_key(section, "webhook.secret", form);
  for (const Value& secret : section.all("webhook.secret")) {
    const auto key = outputs::key_in_secret(trim(secret.text));
    if (!key) throw secret.wrong("it must be {}", form);
    settings.keys.push_back(*key);
  }
  settings.view =
      printable(trim(required_key(section, "webhook.view", "a typed view, such as erc20_transfer").text));
  const Value condition = section.find("webhook.where").value_or(Value{"true"});
  settings.condition = trim(condition.text);
  if (settings.condition.ends_with(';')) settings.condition.pop_back();
  if (settings.condition.empty() || settings.condition.find('\0') != std::string::npos)
    throw condition.wrong("give SQL over the view's columns, such as value > 0, or leave the key out");
  const Value when = section.find("webhook.when").value_or(Value{"final"});
  if (when.text != "final" && when.text != "seen") throw when.wrong("give final or seen");
  settings.awaits_finality = when.text == "final";
  if (const auto from = section.find("webhook.from"))
    settings.start_expression =
        request.start.emplace(Settings({Layer{{"from", {*from}}}}), RangeRequest::End::optional).spelling();
  return request;
}

int64_t kept_seconds(const Value& value) {
  const auto misshapen = [&] {
    return value.wrong("'{}' is not an age; write hours, days or weeks, such as 12h, 30d or 8w",
                       printable(value.text, 60));
  };
  BlockExpression age;
  try {
    age = parse_block_expression(value);
  } catch (const UsageError&) {
    throw misshapen();
  }
  if (age.kind != BlockExpression::Kind::age) throw misshapen();
  return age.amount;
}

}  // namespace

std::filesystem::path archive_folder(const Value& value) {
  if (value.text.empty() || value.text.find("://") != std::string::npos)
    throw value.wrong("give a local folder");
  return (std::filesystem::absolute(value.path()) / "").lexically_normal().parent_path();
}

OutputRequest read_outputs(const Invocation& part) {
  OutputRequest request;
  for (const Settings& section : part.webhooks) {
    if (names_aptos(part.settings))
      throw section.find("section").value().wrong(
          "a webhook sends a typed view, and only EVM chains have those");
    request.webhooks.push_back(read_webhook(section));
  }
  if (const auto folder = part.settings.find("archive")) request.archive = archive_folder(*folder);
  if (const auto keep = part.settings.find("keep")) request.keep_seconds = kept_seconds(*keep);
  return request;
}

}  // namespace ethidx::config
