#include "frontend/onnx/broadcasting.h"

#include <algorithm>

namespace tdsl::onnx {

using namespace imports;

Term Broadcasting::stretched(Builder& builder, const Term& x, const Term& other, int kept) {
  const int shared = std::min(x.rank(), other.rank());
  if (known_size(x) || shared <= kept) return x;
  Terms shape(shared, 1);
  bool is_needed = false;
  for (int back = kept + 1; back <= shared; ++back) {
    const Value own = x.value().extent(-back);
    const Value wanted = other.value().extent(-back);
    if (own.as_int() || wanted.as_int() == 1 || provably(own == wanted)) continue;
    shape[shared - back] = other.extent(-back);
    is_needed = true;
    note(own, wanted);
  }
  if (!is_needed) return x;
  const Term wider = builder.call(is_general_ ? "expand" : "stretch", {x, shape});
  return wider.value().id() == x.value().id() ? x : wider;
}

void Broadcasting::note(Value own, Value wanted) {
  const auto first = dimensions_.find(own.id());
  const auto second = dimensions_.find(wanted.id());
  const std::optional<int64_t> known = wanted.as_int();
  if (first == dimensions_.end() || (!known && second == dimensions_.end())) return;
  const auto is_same = [&](const std::pair<Term, Term>& meeting) {
    return meeting.first.value().id() == own.id() && provably(meeting.second.value() == wanted);
  };
  if (std::ranges::none_of(meetings_, is_same))
    meetings_.emplace_back(first->second, known ? Term(*known) : second->second);
}

Term Broadcasting::condition() const {
  Term any;
  for (const auto& [own, wanted] : meetings_) {
    const Term broadcasts = wanted.value().as_int() ? own == 1 : own == 1 && wanted != 1;
    any = any.is_none() ? broadcasts : any || broadcasts;
  }
  return any;
}

}  // namespace tdsl::onnx
