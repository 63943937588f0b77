#include "manifest.hpp"

#include <boost/json.hpp>
#include <set>
#include <utility>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/files.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::outputs {
namespace {

namespace json = boost::json;

// Spark, Trino and pyarrow pass over the names that start so.
constexpr const char* manifest_name = "_manifest.json";
constexpr size_t most_manifest_bytes = 256 << 20;

std::map<std::string, RangeSet> streams_in(const json::object& listed) {
  std::map<std::string, RangeSet> streams;
  for (const auto& [name, ranges] : listed) {
    for (const json::value& range : ranges.as_array())
      streams[name].add(BlockRange{range.at(0).as_int64(), range.at(1).as_int64()});
  }
  return streams;
}

json::object streams_json(const std::map<std::string, RangeSet>& streams) {
  json::object listed;
  for (const auto& [name, blocks] : streams) {
    json::array& ranges = listed[name].emplace_array();
    for (const BlockRange range : blocks.ranges()) ranges.push_back(json::array{range.from, range.to});
  }
  return listed;
}

ListedFile listed_in(const json::value& entry) {
  return {{entry.at("from_block").as_int64(), entry.at("to_block").as_int64()},
          entry.at("rows").as_int64(),
          entry.at("bytes").as_int64(),
          {entry.at("verification").as_string().c_str(), entry.at("confirmed").as_bool(),
           entry.at("last_change").as_int64(), streams_in(entry.at("streams").as_object())}};
}

std::string entry_for(const ListedFile& file) {
  return json::serialize(json::object{{"name", file_name_of(file.blocks)},
                                      {"from_block", file.blocks.from},
                                      {"to_block", file.blocks.to},
                                      {"rows", file.rows},
                                      {"bytes", file.bytes},
                                      {"verification", file.state.verification},
                                      {"confirmed", file.state.is_confirmed},
                                      {"last_change", file.state.last_change},
                                      {"streams", streams_json(file.state.streams)}});
}

}  // namespace

std::string file_name_of(BlockRange blocks) {
  return fmt::format("{}-{}.parquet", blocks.from, blocks.to);
}

RangeSet blocks_named_in(const std::filesystem::path& folder) {
  RangeSet blocks;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    const std::string stem = entry.path().stem().string();
    const std::vector<std::string_view> ends = split(stem, '-');
    const auto from = ends.size() == 2 ? parse_integer(ends[0]) : std::nullopt;
    const auto to = ends.size() == 2 ? parse_integer(ends[1]) : std::nullopt;
    if (from && to && entry.path().extension() == ".parquet") blocks.add(BlockRange{*from, *to});
  }
  return blocks;
}

Manifest::Manifest(const LockedFolder& folder, std::string selection)
    : folder_(folder), selection_(std::move(selection)) {
  if (std::filesystem::exists(folder_.path / manifest_name)) read();
  std::map<std::string, int64_t> listed_bytes;
  for (const auto& [first, file] : files) listed_bytes[file_name_of(file.blocks)] = file.bytes;
  std::set<std::string> present;
  for (const auto& entry : std::filesystem::directory_iterator(folder_.path)) {
    const std::string name = entry.path().filename().string();
    if (!name.ends_with(".parquet")) continue;
    const auto listed = listed_bytes.find(name);
    if (listed == listed_bytes.end() && name != pending_) {
      throw UsageError(
          "{} is not in that folder's manifest, so rows could come twice; move it, or choose another folder",
          entry.path().string());
    }
    if (listed == listed_bytes.end()) std::filesystem::remove(entry.path());
    if (listed != listed_bytes.end() && std::cmp_not_equal(entry.file_size(), listed->second))
      files.at(parse_integer(split(name, '-').front()).value()).is_damaged = true;
    present.insert(name);
  }
  std::erase_if(files,
                [&](const auto& entry) { return !present.contains(file_name_of(entry.second.blocks)); });
  pending_.clear();
}

void Manifest::read() {
  const std::filesystem::path path = folder_.path / manifest_name;
  const std::string text = read_text_file(path, most_manifest_bytes);
  std::string selection;
  try {
    const json::value manifest = json::parse(text);
    selection = manifest.at("selection").as_string();
    pending_ = manifest.at("pending").as_string();
    for (const json::value& entry : manifest.at("files").as_array()) {
      const ListedFile file = listed_in(entry);
      files[file.blocks.from] = file;
    }
  } catch (const std::exception&) {
    throw UsageError("{} is no manifest that ethidx wrote; restore it, or choose another folder",
                     path.string());
  }
  if (selection != selection_ && !files.empty())
    throw UsageError("{} holds rows of other filters; give the same ones, or choose another folder",
                     folder_.path.string());
}

void Manifest::add(NewFile& file, const ListedFile& listed) {
  pending_ = file_name_of(listed.blocks);
  save();
  // It first takes the old file's name, so that a reader never sees both.
  const auto old = files.find(listed.blocks.from);
  const std::string first_name = old == files.end() ? pending_ : file_name_of(old->second.blocks);
  file.publish(first_name);
  std::filesystem::rename(folder_.path / first_name, folder_.path / std::exchange(pending_, ""));
  folder_.sync();
  files[listed.blocks.from] = listed;
  save();
}

void Manifest::save() const {
  std::vector<std::string> entries;
  entries.reserve(files.size());
  for (const auto& [first, file] : files) entries.push_back("\n  " + entry_for(file));
  NewFile file(folder_, "manifest");
  file.write(fmt::format(R"({{"selection":"{}","pending":"{}","files":[{}]}})"
                         "\n",
                         selection_, pending_, join(entries, ",")));
  file.publish(manifest_name);
}

}  // namespace ethidx::outputs
