#include "ethidx/abi/infer.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <tuple>
#include <utility>

#include "data_reader.hpp"
#include "plausibility.hpp"
#include "word.hpp"

namespace ethidx::abi {
namespace {

// Only a signature made of many fixed arrays of different sizes, or of many dynamic types over crafted data,
// comes near these. The search then gives up, since it could not say that a layout is the best or the only
// one.
constexpr size_t max_branches = 256;
constexpr size_t max_passes_over_data = 512;

// What another layout must save on the costs of the values. Numbers cost a little more or less in a topic
// than in the data, which alone is no evidence. The second takes a misplaced address and a misplaced amount
// at once.
constexpr int doubtful_saving = 15;
constexpr int contradicting_saving = 100;

enum class Evidence { values, values_and_habits };

/// All that the remaining parameters depend on.
struct Progress {
  size_t topics_used = 0;
  size_t head = 0;       ///< Where the next parameter in the data starts.
  size_t heads_end = 0;  ///< By the first offset; 0 until there is one.
  Cursor tail;           ///< Where the next dynamic value must start.
  Habit habit;

  bool operator==(const Progress&) const = default;
};

/// The cheapest of the ways to place the first parameters that make the same progress.
struct Branch {
  Progress progress;
  std::array<uint16_t, max_topics> indexed{};
  int cost = 0;
  bool has_rival = false;  ///< There is more than one such way.
};

using Branches = boost::container::small_vector<Branch, 16>;

/// Of two that cost the same, the one that indexes earlier parameters wins.
void keep_better(Branch& kept, const Branch& rival) {
  if (std::tie(rival.cost, rival.indexed) < std::tie(kept.cost, kept.indexed)) kept = rival;
  kept.has_rival = true;
}

void add(Branches& branches, const std::optional<Branch>& branch) {
  if (!branch) return;
  for (Branch& kept : branches) {
    if (kept.progress == branch->progress) return keep_better(kept, *branch);
  }
  branches.push_back(*branch);
}

/// Places one parameter after another, in a topic or in the data. Merging the branches that meet covers every
/// layout in time linear in the number of parameters, where listing the layouts would be cubic.
class Search {
 public:
  Search(const std::vector<Parameter>& parameters, std::span<const Hash32> topics, ByteView data,
         Evidence evidence)
      : parameters_(parameters),
        topics_(topics),
        data_(data),
        with_habits_(evidence == Evidence::values_and_habits) {}

  std::optional<Branch> best() {
    Branches branches(1);
    for (size_t position = 0; position < parameters_.size(); ++position) {
      Branches next;
      for (const Branch& branch : branches) {
        add(next, in_topic(branch, position));
        add(next, in_data(branch, position));
      }
      if (next.size() > max_branches || work_ > max_passes_over_data * (data_.size() + word_size))
        return std::nullopt;
      branches = next;
    }
    return best_complete(branches);
  }

 private:
  [[nodiscard]] std::optional<Branch> in_topic(Branch branch, size_t position) const {
    Progress& progress = branch.progress;
    if (progress.topics_used == topics_.size()) return std::nullopt;
    const Type& type = parameters_[position].type;
    const Word topic = topics_[progress.topics_used];
    if (type.is_word() && !is_clean(type, topic)) return std::nullopt;

    branch.cost += cost_in_topic(type, topic) + (with_habits_ ? cost_of_indexing(type, progress.habit) : 0);
    branch.indexed[progress.topics_used++] = static_cast<uint16_t>(position);
    progress.habit = progress.topics_used == topics_.size() ? Habit{} : progress.habit.with_indexed();
    return branch;
  }

  std::optional<Branch> in_data(Branch branch, size_t position) {
    Progress& progress = branch.progress;
    const Type& type = parameters_[position].type;
    const size_t topics_left = topics_.size() - progress.topics_used;
    if (parameters_.size() - position <= topics_left) return std::nullopt;
    if (progress.head + type.head_size > data_.size() || !read(type, progress)) return std::nullopt;

    branch.cost += cost_in_data(type, data_.subspan(progress.head, type.head_size));
    progress.head += type.head_size;
    if (with_habits_ && topics_left > 0) progress.habit = progress.habit.with_data(type);
    return branch;
  }

  bool read(const Type& type, Progress& progress) {
    if (type.is_word()) return is_clean(type, word_at(data_, progress.head));
    if (type.dynamic && progress.heads_end == 0) {
      progress.heads_end = progress.tail.position = read_size(word_at(data_, progress.head)).value_or(0);
      if (progress.heads_end <= progress.head) return false;
    }
    DataReader reader(data_, Fit::canonical, nullptr, progress.tail);
    const bool fits = reader.read_parameter(type, progress.head);
    const Cursor before = std::exchange(progress.tail, reader.cursor());
    work_ += type.head_size + (progress.tail.position - before.position) +
             (progress.tail.empty_values - before.empty_values);
    return fits;
  }

  [[nodiscard]] bool is_complete(const Progress& progress) const {
    if (progress.topics_used != topics_.size()) return false;
    if (progress.heads_end == 0) return progress.head == data_.size();
    return progress.head == progress.heads_end && progress.tail.position == data_.size();
  }

  [[nodiscard]] std::optional<Branch> best_complete(const Branches& branches) const {
    std::optional<Branch> best;
    for (const Branch& branch : branches) {
      if (!is_complete(branch.progress)) continue;
      if (best) {
        keep_better(*best, branch);
      } else {
        best = branch;
      }
    }
    return best;
  }

  const std::vector<Parameter>& parameters_;
  std::span<const Hash32> topics_;
  ByteView data_;
  bool with_habits_;
  size_t work_ = 0;  // bytes and empty values read
};

void clear_names(Type& type) {
  for (std::string& name : type.component_names) name.clear();
  for (Type& child : type.children) clear_names(child);
}

}  // namespace

Layout layout_of(const Declaration& declaration) {
  Layout layout;
  for (size_t position = 0; position < declaration.parameters.size(); ++position) {
    if (declaration.parameters[position].indexed) layout.push_back(position);
  }
  return layout;
}

std::optional<Inference> infer_layout(const Declaration& signature, const LogBody& log) {
  const size_t first_topic = signature.anonymous ? 0 : 1;
  if (log.topic_count < first_topic) return std::nullopt;
  const auto topics = log.topics().subspan(first_topic);
  const auto best = Search(signature.parameters, topics, log.data, Evidence::values_and_habits).best();
  if (!best) return std::nullopt;
  return Inference{Layout(best->indexed.begin(), best->indexed.begin() + topics.size()), !best->has_rival};
}

Suitability suitability_of(const Declaration& declaration, const LogBody& log) {
  const auto topics = log.topics().subspan(declaration.anonymous ? 0 : 1);
  if (topics.empty() || topics.size() == declaration.parameters.size()) return Suitability::suits;
  int cost = 0;
  size_t topic = 0;
  ByteView heads = log.data;
  for (const Parameter& parameter : declaration.parameters) {
    if (parameter.indexed) {
      cost += cost_in_topic(parameter.type, topics[topic++]);
    } else {
      cost += cost_in_data(parameter.type, heads.first(parameter.type.head_size));
      heads = heads.subspan(parameter.type.head_size);
    }
  }
  // No cost is negative, so this spares most transfers the search.
  if (cost <= doubtful_saving) return Suitability::suits;
  const auto best = Search(declaration.parameters, topics, log.data, Evidence::values).best();
  if (!best || cost - best->cost <= doubtful_saving) return Suitability::suits;
  return cost - best->cost < contradicting_saving ? Suitability::doubtful : Suitability::contradicted;
}

Declaration with_layout(Declaration signature, const Layout& layout) {
  for (Parameter& parameter : signature.parameters) {
    parameter.name.clear();
    parameter.indexed = false;
    clear_names(parameter.type);
  }
  for (const size_t position : layout) signature.parameters.at(position).indexed = true;
  return signature;
}

}  // namespace ethidx::abi
