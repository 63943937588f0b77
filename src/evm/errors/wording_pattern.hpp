#pragma once

#include "wording.hpp"

namespace ethidx::evm {

/// Phrases to look for in a wording, written as in "too $big ~ block*|max/maximum #":
///
///     a|b   either phrase          a*   any word that starts so     ~   up to three words of the same
///     sentence a/b   either word            #    any number                  $a  any word of that family
///
/// A phrase spans a bounded number of words, so a search is linear in the text.
class Pattern {
 public:
  /// `source` must outlive the pattern. An empty one is never found.
  explicit Pattern(std::string_view source);

  [[nodiscard]] bool found_in(const Wording& wording) const;
  [[nodiscard]] bool starts_at(const Wording& wording, size_t at) const;
  /// The last word of each match.
  [[nodiscard]] std::vector<size_t> ends_in(const Wording& wording) const;

 private:
  struct Step {
    size_t gap = 0;  ///< How many words may come before it.
    std::vector<std::string_view> words;
  };
  using Phrase = std::vector<Step>;

  static std::optional<size_t> match(const Phrase& phrase, size_t step, const Wording& wording, size_t at);

  std::vector<Phrase> phrases_;
};

}  // namespace ethidx::evm
