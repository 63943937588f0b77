#pragma once

#include <optional>

#include "ethidx/abi/declaration.hpp"
#include "ethidx/model/log.hpp"

namespace ethidx::abi {

/// The positions of the indexed parameters, ascending.
using Layout = std::vector<size_t>;

Layout layout_of(const Declaration& declaration);

struct Inference {
  Layout layout;
  bool only_fit = false;
};

/// The most plausible of the layouts under which the log is a canonical encoding of `signature`, whose own
/// indexed flags and parameter names are ignored.
std::optional<Inference> infer_layout(const Declaration& signature, const LogBody& log);

/// How the values of a log compare under a declaration that fits it, and under the other layouts of its
/// signature.
enum class Suitability {
  suits,         ///< No other layout makes them look clearly more like their types.
  doubtful,      ///< One does.
  contradicted,  ///< One does by so much that it is the better guess, however common the declaration is.
};

Suitability suitability_of(const Declaration& declaration, const LogBody& log);

/// `signature` with exactly those parameters indexed, and with no parameter names.
Declaration with_layout(Declaration signature, const Layout& layout);

}  // namespace ethidx::abi
