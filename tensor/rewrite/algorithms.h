// The algorithms, each in a file of its own. algorithm.cpp gives them their names.
#pragma once

#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

std::optional<ir::Exprs> factor_reductions(const Definition& definition);
std::optional<ir::Exprs> reduce_prefixes(const Definition& definition);
std::optional<ir::Exprs> join_in_parts(const Definition& definition);
std::optional<ir::Exprs> scale_weights(const Definition& definition);
std::optional<ir::Exprs> join_biases(const Definition& definition);
std::optional<ir::Exprs> select_term(const Definition& definition);
std::optional<ir::Exprs> multiply_integers(const Definition& definition);
std::optional<ir::Exprs> compare_integers(const Definition& definition);
std::optional<ir::Exprs> fold_scales(const Definition& definition);
std::optional<ir::Exprs> saturate_once(const Definition& definition);
std::optional<ir::Exprs> look_up_bytes(const Definition& definition);
std::optional<ir::Exprs> defer_division(const Definition& definition);
std::optional<ir::Exprs> widen_late(const Definition& definition);

}  // namespace tdsl::rewrite
