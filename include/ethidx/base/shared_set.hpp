#pragma once

#include <atomic>
#include <memory>
#include <set>

namespace ethidx {

/// A set whose copies share their values until one is changed, so that a copy of a large one costs nothing.
template <class Value>
class SharedSet {
 public:
  using Set = std::set<Value>;
  using value_type = Value;

  SharedSet() = default;
  SharedSet(std::initializer_list<Value> values) : SharedSet(Set(values)) {}
  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for a std::set.
  SharedSet(Set values) { edit() = std::move(values); }
  SharedSet(const SharedSet& other) : body_(other.body_) {
    if (body_) body_->is_shared = true;
  }
  SharedSet(SharedSet&&) noexcept = default;
  SharedSet& operator=(SharedSet other) noexcept {
    body_.swap(other.body_);
    return *this;
  }
  ~SharedSet() = default;

  [[nodiscard]] const Set& values() const {
    static const Set none;
    return body_ ? body_->values : none;
  }
  /// The reference is good until the set is next copied.
  Set& edit() {
    if (!body_ || body_->is_shared) body_ = std::make_shared<Body>(values());
    return body_->values;
  }

  [[nodiscard]] auto begin() const { return values().begin(); }
  [[nodiscard]] auto end() const { return values().end(); }
  [[nodiscard]] size_t size() const { return values().size(); }
  [[nodiscard]] bool empty() const { return values().empty(); }
  [[nodiscard]] bool contains(const Value& value) const { return values().contains(value); }
  bool operator==(const SharedSet& other) const { return body_ == other.body_ || values() == other.values(); }

  void insert(const Value& value) { edit().insert(value); }
  void clear() { body_.reset(); }

 private:
  struct Body {
    explicit Body(Set given) : values(std::move(given)) {}

    Set values;
    std::atomic<bool> is_shared = false;
  };

  std::shared_ptr<Body> body_;
};

}  // namespace ethidx
