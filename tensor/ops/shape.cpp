// Operators that only rearrange or repeat elements.
#include <algorithm>

#include "tensor/arith/polynomial.h"
#include "tensor/ops/operator.h"
#include "tensor/ops/reshape.h"
#include "tensor/value/scope.h"

namespace tdsl::ops {
namespace {

/// Whether an extent is read from data, and so may turn out to be one of the special values 0, 1 and -1.
bool is_from_data(Value extent) {
  const ir::Expr e = to_index(extent);
  return ir::holds(e, ir::kReads) && !provably(extent >= 0);
}

Value reshape(Numeric x, Value target, bool copy_zeros) {
  Values shape = wholes(target);
  const Values old = x.shape();
  for (size_t a = 0; copy_zeros && a < std::min(shape.size(), old.size()); ++a) {
    const Value is_zero = shape[a] == 0;
    if (provably(!is_zero) || provably(shape[a] == old[a])) continue;
    if (provably(is_zero) || ir::holds(to_index(shape[a]), ir::kReads) || product(old).as_int()) {
      shape[a] = whole(select(is_zero, old[a], shape[a]));
    } else if (!ir::divide_exactly(to_index(old[a]), to_index(shape[a]))) {
      // A choice here would hide from every later step how the extents are related.
      x = require(x, !is_zero || old[a] == 0,
                  "reshape: an open dimension is 0, which would stand for another extent; fix it with --dim");
    }
  }
  const auto is_open = [](Value extent) { return extent.as_int() == -1; };
  if (std::ranges::count_if(shape, is_open) > 1)
    fail("only one extent may be -1, and the shape is {}", describe(shape));
  if (const auto open = std::ranges::find_if(shape, is_open); open != shape.end()) {
    *open = missing_extent(old, without(shape, static_cast<int>(open - shape.begin())));
  } else if (std::ranges::any_of(shape, is_from_data)) {
    Values others;
    for (const Value extent : shape) others.push_back(is_from_data(extent) ? select(extent == -1, 1, extent) : extent);
    const Value rest = product(old) / product(others);
    for (Value& extent : shape) {
      if (is_from_data(extent)) extent = whole(select(extent == -1, rest, extent));
    }
  }
  return reshaped(x, shape);
}

Value flatten(Numeric x, int64_t start, int64_t end) {
  if (x.rank() == 0) return reshaped(x, Values(1, 1));
  const int first = position_of(start, x.rank());
  const int last = position_of(end, x.rank()) + 1;
  if (first >= last) fail("axis {} comes after axis {}", start, end);
  const Values shape = x.shape();
  return reshaped(x, joined(part(shape, 0, first), inserted(part(shape, last), 0, product(part(shape, first, last)))));
}

Value squeeze(Numeric x, Value axes) {
  const Values old = x.shape();
  if (axes.is_none()) {
    Values shape = old;
    std::erase_if(shape, [](Value extent) { return extent.as_int() == 1; });
    return reshaped(x, shape);
  }
  const Positions dropped = positions_of(x, axes, x.rank());
  Values shape(old.size() - dropped.positions.size(), 0);
  Value kept = 0;
  Value all_ones = true;
  for (int a = 0; a < x.rank(); ++a) {
    const Value stays = !dropped.holds(a);
    for (size_t b = 0; b < shape.size(); ++b) shape[b] = whole(select(stays && kept == b, old[a], shape[b]));
    kept = kept + select(stays, 1, 0);
    all_ones = all_ones && (stays || old[a] == 1);
  }
  const std::string message = fmt::format("squeeze: axes {} of {} must have extent 1", axes.describe(), x.describe());
  return reshaped(require(dropped.x, all_ones, message), shape);
}

Value unsqueeze(Numeric x, Value axes) {
  const int rank = x.rank() + static_cast<int>(wholes(axes).size());
  const Positions added = positions_of(x, axes, rank);
  Values shape;
  Value taken = 0;
  for (int b = 0; b < rank; ++b) {
    const Value is_old = !added.holds(b);
    Value extent = 1;
    for (int a = 0; a < x.rank(); ++a) extent = select(is_old && taken == a, x.extent(a), extent);
    shape.push_back(whole(extent));
    taken = taken + select(is_old, 1, 0);
  }
  return reshaped(added.x, shape);
}

Value transpose(Numeric x, Value axes) {
  const int rank = x.rank();
  Ints order = argument<Ints>({"axes", axes});
  for (int a = rank; axes.is_none() && a-- > 0;) order.push_back(a);
  for (int64_t& a : order) a = position_of(a, rank);
  Ints sorted = order;
  std::ranges::sort(sorted);
  if (std::ssize(order) != rank || std::ranges::adjacent_find(sorted) != sorted.end()) {
    fail("{} does not name each axis of {} once", axes.describe(), x.describe());
  }
  if (order == sorted) return x;
  Values shape;
  for (const int64_t a : order) shape.push_back(x.extent(static_cast<int>(a)));
  return tabulate(shape, [&](const Values& i) {
    Values index(rank);
    for (int a = 0; a < rank; ++a) index[order[a]] = i[a];
    return x.at(index);
  });
}

Value moveaxis(Numeric x, int64_t source, int64_t destination) {
  Values order;
  for (int a = 0; a < x.rank(); ++a) order.emplace_back(a);
  const int from = position_of(source, x.rank());
  return transpose(x, inserted(without(order, from), position_of(destination, x.rank()), from));
}

Value broadcast_to(Numeric x, Value target) {
  const Values shape = wholes(target);
  const Value source = broadcastable(x, shape, "the tensor");
  return tabulate(shape, [&](const Values& i) { return read_broadcast(source, i); });
}

Value expand(Numeric x, Value target) {
  Values shape = wholes(target);
  while (std::ssize(shape) < x.rank()) shape = inserted(shape, 0, 1);
  const int added = static_cast<int>(shape.size()) - x.rank();
  const std::string message = fmt::format("expand: {} and {} do not broadcast", x.describe(), describe(shape));
  Value valid = true;
  Values stretched(x.rank(), false);
  for (int a = 0; a < x.rank(); ++a) {
    const Value own = x.extent(a);
    Value& extent = shape[added + a];
    if (provably(own == extent) || extent.as_int() == 1) {
      extent = own;
      continue;
    }
    stretched[a] = own == 1;
    valid = valid && (own == 1 || extent == 1 || own == extent);
    if (own.as_int() || !extent.as_int()) extent = whole(select(own == 1, extent, own));
  }
  const Value source = require(x, valid, message);
  return tabulate(shape, [&](const Values& i) {
    Values index = part(i, added);
    for (int a = 0; a < x.rank(); ++a) index[a] = select(stretched[a], 0, index[a]);
    return read(source, index);
  });
}

Value stretch(Numeric x, Value target) {
  const Values other = wholes(target);
  Values shape(x.rank(), 1);
  bool is_needed = false;
  for (int back = 1; back <= std::min<int>(x.rank(), static_cast<int>(other.size())); ++back) {
    const Value own = x.extent(-back);
    const Value wanted = other[other.size() - back];
    if (own.as_int() || wanted.as_int() == 1 || provably(own == wanted)) continue;
    if (!ir::holds(to_index(own), ir::kReads) && !provably(own <= 1)) continue;
    shape[x.rank() - back] = wanted;
    is_needed = true;
  }
  return is_needed ? expand(x, shape) : x;
}

/// A product of extents. One that is too large is refused, since it could wrap to any size.
Value multiplied(Value a, Value b) {
  check_size({to_extent(a), to_extent(b)});
  return a * b;
}

Value tile(Numeric x, Value repeats) {
  Values shape = wholes(repeats);
  while (std::ssize(shape) < x.rank()) shape = inserted(shape, 0, 1);
  const int added = static_cast<int>(shape.size()) - x.rank();
  for (int a = 0; a < x.rank(); ++a) shape[added + a] = multiplied(shape[added + a], x.extent(a));
  if (product(x.shape()).as_int() == 0) return reshaped(x, shape);
  return tabulate(shape, [&](const Values& i) {
    Values index = part(i, added);
    for (int a = 0; a < x.rank(); ++a) {
      if (!provably(shape[added + a] == x.extent(a))) index[a] = index[a] % x.extent(a);
    }
    return read(x, index);
  });
}

Value repeat(Numeric x, Value count, int64_t along) {
  const int a = position_of(along, x.rank());
  return tabulate(replaced(x.shape(), a, multiplied(x.extent(a), whole(count))),
                  [&](const Values& i) { return x.at(replaced(i, a, i[a] / whole(count))); });
}

void check_blocks(Value x, int64_t block) {
  expect_rank(x, 4, "the input");
  if (block < 1 || block > INT32_MAX) fail("the block size must be positive, not {}", block);
}

Value depth_to_space(Numeric x, int64_t block, std::string_view order) {
  check_blocks(x, block);
  const int64_t cells = block * block;
  const Value channels = x.extent(1) / cells;
  const Value source =
      require(x, x.extent(1) % cells == 0, fmt::format("the channels must be a multiple of {}", cells));
  return tabulate(
      {x.extent(0), channels, multiplied(x.extent(2), block), multiplied(x.extent(3), block)}, [&](const Values& i) {
        const Value cell = i[2] % block * block + i[3] % block;
        return source(i[0], order == "DCR" ? cell * channels + i[1] : i[1] * cells + cell, i[2] / block, i[3] / block);
      });
}

Value space_to_depth(Numeric x, int64_t block, std::string_view order) {
  check_blocks(x, block);
  const int64_t cells = block * block;
  const Value channels = x.extent(1);
  const Value source = require(x, x.extent(2) % block == 0 && x.extent(3) % block == 0,
                               fmt::format("the height and width must be multiples of {}", block));
  return tabulate({x.extent(0), multiplied(channels, cells), x.extent(2) / block, x.extent(3) / block},
                  [&](const Values& i) {
                    const Value cell = order == "DCR" ? i[1] / channels : i[1] % cells;
                    const Value channel = order == "DCR" ? i[1] % channels : i[1] / cells;
                    return source(i[0], channel, i[2] * block + cell / block, i[3] * block + cell % block);
                  });
}

}  // namespace

Operators shape_operators() {
  return {
      {"size(x)", "The number of elements.", [](Numeric x) { return product(x.shape()); }},
      {"reshape(x, shape; copy_zeros=false)",
       "The same elements in row-major order. One extent may be -1; with `copy_zeros` a 0 keeps the extent of `x`.",
       reshape},
      {"flatten(x; start=0, end=-1)", "Merges the axes from `start` to `end`, both included.", flatten},
      {"squeeze(x, axis?)", "Drops one axis or a list, of extent 1; by default all that are known to be.", squeeze},
      {"unsqueeze(x, axis)", "Adds one axis or a list, of extent 1, at these places in the result.", unsqueeze},
      {"transpose(x, axes?)", "Axis `i` of the result is axis `axes[i]` of `x`. By default they are reversed.",
       transpose},
      {"moveaxis(x, source, destination)", "Moves one axis and keeps the order of the others.", moveaxis},
      {"broadcast_to(x, shape)", "Repeats `x` along new axes and those of extent 1.", broadcast_to},
      {"expand(x, shape)", "Broadcasts `x` and `shape` against each other, by their extents at run time.", expand},
      {"stretch(x, shape)",
       "`expand` on only those axes of `x` whose extent is read from data, or is known to be 0 or 1. Broadcasting "
       "takes such an extent not to be 1; after this it may be.",
       stretch},
      {"tile(x, repeats)", "Repeats the whole of each axis.", tile},
      {"repeat(x, count; axis)", "Repeats each element along an axis.", repeat},
      {"depth_to_space(x, block; order=DCR|CRD)",
       "Moves channels of an NCHW image into square blocks of pixels. `CRD` is a pixel shuffle.", depth_to_space},
      {"space_to_depth(x, block; order=DCR|CRD)", "The inverse of `depth_to_space`.", space_to_depth},
  };
}

}  // namespace tdsl::ops
