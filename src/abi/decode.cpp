#include "ethidx/abi/decode.hpp"

#include "data_reader.hpp"
#include "ethidx/base/hex.hpp"
#include "word.hpp"

namespace ethidx::abi {
namespace {

bool read_topic(const Type& type, Word topic, std::string& out) {
  if (!type.is_word()) {
    append_hex(out, topic);
    return true;
  }
  if (!is_clean(type, topic)) return false;
  append_word(out, type, topic);
  return true;
}

bool read_parameters(const Declaration& declaration, const LogBody& log, Fit fit, Params& params) {
  size_t topic = declaration.anonymous ? 0 : 1;
  size_t topic_count = topic;
  size_t heads_size = 0;
  for (const Parameter& parameter : declaration.parameters) {
    topic_count += parameter.indexed ? 1 : 0;
    heads_size += parameter.indexed ? 0 : parameter.type.head_size;
  }
  if (topic_count != log.topic_count) return false;

  DataReader reader(log.data, fit, &params.buffer());
  if (!reader.claim(0, heads_size)) return false;
  size_t head = 0;
  for (const Parameter& parameter : declaration.parameters) {
    if (parameter.indexed) {
      if (!read_topic(parameter.type, log.topic_slots[topic++], params.buffer())) return false;
    } else {
      if (!reader.read_parameter(parameter.type, head)) return false;
      head += parameter.type.head_size;
    }
    params.end_param();
  }
  return reader.is_all_explained();
}

}  // namespace

bool decode(const Declaration& declaration, const LogBody& log, Fit fit, Params& params) {
  params.clear();
  if (read_parameters(declaration, log, fit, params)) return true;
  params.clear();
  return false;
}

}  // namespace ethidx::abi
