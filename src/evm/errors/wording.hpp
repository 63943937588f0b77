#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ethidx::evm {

/// A word in lower case, a number (whose text is "#") or the end of a sentence (".").
struct Word {
  std::string text;
  std::optional<double> number;
  char mark = ' ';  ///< The last punctuation since the word before.
};

/// An error's text reduced to plain words, so that rules need not care how it was spelt or wrapped.
/// Markup and URLs are dropped, `maxRange` and `max_range` are two words, "n't" is "not", "/" is "per",
/// and the name of any RPC method is "rpcmethod".
class Wording {
 public:
  explicit Wording(std::string_view text);

  [[nodiscard]] size_t size() const { return words_.size(); }
  /// A blank word outside the text, so that neighbours can be read without a check.
  [[nodiscard]] const Word& operator[](size_t at) const;
  /// The words from `at` on, with one space before and after each. It is empty outside the text.
  [[nodiscard]] std::string_view text_from(size_t at) const;
  [[nodiscard]] bool is_web_page() const { return is_web_page_; }

 private:
  std::vector<Word> words_;
  std::string text_;
  std::vector<size_t> starts_;  ///< Where in `text_` the space before each word is.
  bool is_web_page_ = false;
};

}  // namespace ethidx::evm
