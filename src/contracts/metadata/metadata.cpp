#include "metadata.hpp"

#include "ethidx/abi/function.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "values.hpp"

namespace ethidx::contracts {
namespace {

constexpr int64_t most_decimals = 255;
constexpr int64_t highest_fee = (1 << 24) - 1;
// No contract has this function, so whatever answers it is a fallback function.
constexpr std::string_view unknown_getter = "ethidxAsksForNothing()";

}  // namespace

struct MetadataReader::Subject {
  [[nodiscard]] std::vector<std::string_view> getters() const {
    std::vector<std::string_view> all;
    if (!standard.empty()) all = {"name()", "symbol()"};
    if (standard == "erc20" || standard == "either") all.emplace_back("decimals()");
    if (is_pool) all.insert(all.end(), {"token0()", "token1()", "factory()", "fee()"});
    return all;
  }

  /// Nothing where a fallback function has answered in the getter's place.
  [[nodiscard]] StateAnswer answer_to(std::string_view getter) const {
    const auto given = answers.find(getter);
    const auto fallback = answers.find(unknown_getter);
    if (given == answers.end() || (fallback != answers.end() && fallback->second == given->second))
      return std::nullopt;
    return given->second;
  }

  /// A fallback function may pose as decimals of 0 or 1, and as a `bytes32`.
  [[nodiscard]] bool may_have_fallback() const {
    const auto is_one_word = [&](std::string_view getter) {
      return answer_to(getter).value_or(Bytes()).size() == abi::word_size;
    };
    return number_answered(answer_to("decimals()"), 1) || is_one_word("name()") || is_one_word("symbol()");
  }

  [[nodiscard]] bool may_lack_code() const {
    return std::ranges::all_of(answers, [](const auto& entry) { return entry.second == Bytes(); });
  }

  int64_t id = 0;
  Address address{};
  std::string standard;
  bool is_pool = false;
  BlockNumber first_block = 0;
  std::map<std::string_view, StateAnswer> answers;
  bool is_answered = true;
};

int64_t MetadataReader::step(int64_t most, const RunState& run) {
  std::vector<Subject> subjects;
  BlockNumber needed = 0;
  for (const pg::Row& row : session_.run([&](pg::Connection& db) {
         return db.query(R"(SELECT id, address, standard, is_pool, first_block FROM seen_contracts
                            WHERE chain_id = $1 AND metadata_due AND address <> ALL ($2) AND first_block <= $3 LIMIT $4)",
                         chain_id_, std::vector(put_off_.begin(), put_off_.end()), run.head, most);
       })) {
    subjects.push_back({row.integer(0), row.hex<Address>(1), row.text(2), row.boolean(3), row.integer(4)});
    needed = std::max(needed, row.integer(4));
  }
  if (subjects.empty()) return 0;
  // The newest state needs no archive node, and these values hardly ever change.
  const StateAt at = StateAt::latest(needed);
  for (const Subject& subject : subjects) put_off_.insert(subject.address);
  ask(subjects, at);
  check_doubtful(subjects, at, run.finalized);
  session_.transaction([&](pg::Connection& db) {
    db.script("SET LOCAL synchronous_commit = off");
    store::lock_blocks(db, chain_id_, {});
    for (const Subject& subject : subjects) {
      if (subject.is_answered) store(db, subject);
    }
  });
  for (const Subject& subject : subjects) {
    if (subject.is_answered) put_off_.erase(subject.address);
  }
  return std::ssize(subjects);
}

void MetadataReader::ask(std::vector<Subject>& subjects, const StateAt& at) {
  std::vector<PlainCall> calls;
  for (const Subject& subject : subjects) {
    for (const std::string_view getter : subject.getters())
      calls.push_back({subject.address, abi::selector_of(getter)});
  }
  std::vector<std::optional<StateAnswer>> answers = multicall_.call(calls, at);
  for (auto answer = answers.begin(); Subject & subject : subjects) {
    for (const std::string_view getter : subject.getters()) {
      subject.is_answered &= answer->has_value();
      subject.answers[getter] = std::move(*answer++).value_or(std::nullopt);
    }
  }
}

void MetadataReader::check_doubtful(std::vector<Subject>& subjects, const StateAt& at,
                                    BlockNumber finalized) {
  std::vector<Subject*> with_fallback;
  std::vector<PlainCall> calls;
  std::vector<Subject*> silent;
  std::vector<StateQuery> queries;
  for (Subject& subject : subjects) {
    if (subject.may_have_fallback()) {
      with_fallback.push_back(&subject);
      calls.push_back({subject.address, abi::selector_of(unknown_getter)});
    }
    // A node behind a load balancer may not have the block of a new contract yet.
    if (subject.may_lack_code() && subject.first_block > finalized) {
      silent.push_back(&subject);
      queries.push_back({StateQuery::Kind::code, subject.address, {}, at});
    }
  }
  for (size_t i = 0; std::optional<StateAnswer> & answer : multicall_.call(calls, at)) {
    with_fallback[i]->is_answered &= answer.has_value();
    with_fallback[i++]->answers[unknown_getter] = std::move(answer).value_or(std::nullopt);
  }
  for (size_t i = 0; const StateAnswer& code : state_.read(queries, session_.stop_token()))
    silent[i++]->is_answered &= code != Bytes();
}

// Each statement does nothing if a reorg has removed the contract since it was read.
void MetadataReader::store(pg::Connection& db, const Subject& subject) const {
  constexpr std::string_view if_unchanged =
      "FROM seen_contracts WHERE chain_id = $1 AND address = $2 AND id = $3";
  const auto write = [&](std::string_view sql, const auto&... values) {
    db.defer(fmt::format(fmt::runtime(sql), if_unchanged), chain_id_, subject.address, subject.id, values...);
  };
  if (!subject.standard.empty()) {
    const std::optional<int64_t> decimals = number_answered(subject.answer_to("decimals()"), most_decimals);
    write(R"(INSERT INTO token_metadata SELECT chain_id, address, $4, $5, $6, $7 {}
             ON CONFLICT (chain_id, address) DO UPDATE SET standard = $4, name = $5, symbol = $6, decimals = $7)",
          subject.standard != "either" ? subject.standard
          : decimals                   ? "erc20"
                                       : "erc721",
          text_answered(subject.answer_to("name()")), text_answered(subject.answer_to("symbol()")), decimals);
  }
  const std::optional<Address> token0 = address_answered(subject.answer_to("token0()"));
  const std::optional<Address> token1 = address_answered(subject.answer_to("token1()"));
  if (token0 && token1 && token0 != token1) {
    write("INSERT INTO pool_metadata SELECT chain_id, address, $4, $5, $6, $7 {} ON CONFLICT DO NOTHING",
          address_answered(subject.answer_to("factory()")), token0, token1,
          number_answered(subject.answer_to("fee()"), highest_fee));
    // A pool's amounts mean nothing without its tokens' decimals, though no event of theirs may be stored.
    write(R"(INSERT INTO seen_contracts AS old (chain_id, address, first_block, standard, metadata_due)
             SELECT chain_id, unnest($4::text[]), first_block, 'erc20', true {}
             ON CONFLICT (chain_id, address) DO UPDATE
             SET first_block = least(old.first_block, excluded.first_block), standard = 'erc20', metadata_due = true
             WHERE old.standard IS NULL)",
          std::vector{*token0, *token1});
  }
  // The survey may have found meanwhile that it is more than was asked about.
  write(
      R"(UPDATE seen_contracts SET metadata_due = coalesce(standard, '') <> $4 OR is_pool <> $5::integer::boolean
           WHERE (chain_id, address) = (SELECT chain_id, address {}))",
      subject.standard, subject.is_pool ? 1 : 0);
}

}  // namespace ethidx::contracts
