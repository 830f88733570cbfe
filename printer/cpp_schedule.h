// A schedule block as C++.
#pragma once

#include "printer/cpp_function.h"

namespace tdsl::printer {

/// A member function of this name that gives a `Def` the directives.
std::string schedule_function(const std::string& name, const syntax::Schedule& schedule, CppContext& context);

}  // namespace tdsl::printer
