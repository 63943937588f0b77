#include "ethidx/derive/view_rows.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/parameters.hpp"
#include "view_query.hpp"

namespace ethidx::derive {

std::string view_rows(pg::Connection& db, const abi::Declaration& event,
                      const std::optional<std::string>& abi, std::optional<int64_t> verified_id) {
  const Hash32 topic = abi::topic_of(event);
  std::vector<std::string> alike;
  for (const pg::Row& row : db.query(R"(
      SELECT id FROM declarations WHERE topic = $1 AND anonymous = $2
        AND jsonb_path_query_array(parameters, '$[*].indexed') = jsonb_path_query_array($3, '$[*].indexed'))",
                                     topic, event.anonymous, abi::parameters_json(event)))
    alike.push_back(row.text(0));
  std::string scope = "true";
  if (abi) {
    const std::map<std::string, std::string> conditions = abi_conditions(db);
    scope = conditions.contains(*abi) ? conditions.at(*abi) : "false";
  }
  if (verified_id) scope = verified_conditions(db).try_emplace(*verified_id, "false").first->second;
  return fmt::format("{} AND declaration_id = ANY ('{{{}}}') AND ({})",
                     store::may_be_event(topic, event.name, event.anonymous), join(alike, ","), scope);
}

}  // namespace ethidx::derive
