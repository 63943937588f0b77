#pragma once

#include <memory>

#include "wording.hpp"

namespace re2 {
class RE2;
}  // namespace re2

namespace ethidx::evm {

/// An RE2 expression that matches whole words of a wording, such as `too $big ~ block\w*|(max|maximum) #`.
/// The words are separated by single spaces, and every number reads `#`. There are two abbreviations:
///
///     ~       up to three words of the same sentence
///     $name   any word of that group of synonyms, which word_regex.cpp lists
class WordRegex {
 public:
  explicit WordRegex(std::string_view source);

  [[nodiscard]] bool found_in(const Wording& wording) const;
  [[nodiscard]] bool starts_at(const Wording& wording, size_t at) const;
  /// For each word at which a match starts, the place of that match's last word.
  [[nodiscard]] std::vector<size_t> ends_in(const Wording& wording) const;

 private:
  [[nodiscard]] std::optional<size_t> end_of_match(const Wording& wording, size_t at) const;

  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace ethidx::evm
