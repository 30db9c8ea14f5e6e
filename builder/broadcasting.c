/* The implicit broadcasts of element-wise ops, and the checks of their sizes. */
#include "builder/dynamic/toolkit.h"

/* One dimension of the result, and the operands that do not repeat along it whatever the sizes. */
typedef struct meeting {
  hlo_builder *builder;
  VECTOR(struct member {
    hlo_op **array;
    int dimension;
  })
  members;
  bool has_dynamic, has_data, conflicts;
  int64_t least_bound, fixed; /* `fixed` is the size of the static members, or -1. */
} meeting;

static int64_t bound_of(struct member m) { return (*m.array)->shape->dims[m.dimension]; }
static bool is_dynamic(struct member m) { return dim_is_dynamic((*m.array)->shape, m.dimension); }

/* Beside static data, filler has the data's size. */
static bool adapts(const meeting *at, struct member m) { return !at->has_data && !is_dynamic(m); }

/* Dimensions are matched from the last. */
static meeting meeting_at(hlo_builder *builder, hlo_op **operands, size_t count, int from_last) {
  meeting at = {.builder = builder, .least_bound = INT64_MAX, .fixed = -1};
  for (size_t i = 0; i < count; i++) {
    int d = operands[i]->shape->rank - from_last;
    at.has_dynamic |= d >= 0 && dim_is_dynamic(operands[i]->shape, d);
  }
  bool one_repeats = !at.has_dynamic || builder_checks(builder) != SIZES_EXACT;
  for (size_t i = 0; i < count; i++) {
    struct member m = {&operands[i], operands[i]->shape->rank - from_last};
    if (m.dimension < 0 || (one_repeats && !is_dynamic(m) && bound_of(m) == 1)) continue;
    PUSH(scratch(), at.members, m);
    at.least_bound = lesser(at.least_bound, bound_of(m));
    if (is_dynamic(m)) continue;
    at.conflicts |= at.fixed >= 0 && at.fixed != bound_of(m);
    at.fixed = bound_of(m);
    at.has_data |= !is_filler(builder, operands[i], m.dimension);
  }
  if (!at.members.count) at.least_bound = 1;
  return at;
}

static int_range range_of(const meeting *at, struct member m) {
  return inference_size(builder_inference(at->builder), *m.array, m.dimension);
}

/* Whether, on every run, the sizes that count are equal and any filler is long enough. */
static bool needs_no_check(const meeting *at) {
  if (!at->has_dynamic || builder_checks(at->builder) == SIZES_CUT) return true;
  const struct member *first = NULL;
  for (const struct member *m = at->members.at; m < at->members.at + at->members.count; m++) {
    if (adapts(at, *m)) continue;
    if (!first) first = m;
    if (!inference_same_size(builder_inference(at->builder), *first->array, first->dimension,
                             *m->array, m->dimension))
      return false;
  }
  return bound_of(*first) == at->least_bound || range_of(at, *first).upper <= at->least_bound;
}

/* The bound of the result, once the check has passed. */
static int64_t tight_bound(const meeting *at, int64_t room) {
  bool repeats = builder_checks(at->builder) != SIZES_EXACT;
  for (size_t i = 0; i < at->members.count; i++) {
    struct member m = at->members.at[i];
    int_range sizes = range_of(at, m);
    if (!repeats || sizes.lower > 1 || sizes.upper < 1) room = lesser(room, bound_of(m));
  }
  return room;
}

/* Gives every member the highest bound, so that nothing is cut before the op has checked it, and
 * marks static data `<=`, so that it is not taken for filler. Returns that bound. */
static int64_t make_room(const meeting *at) {
  hlo_builder *builder = at->builder;
  int64_t room = 0;
  hlo_op *longest = wide_constant(builder, 0);
  for (size_t i = 0; i < at->members.count; i++) {
    struct member m = at->members.at[i];
    if (adapts(at, m)) continue;
    room = greater(room, bound_of(m));
    if (at->fixed >= 0)
      longest = size_max(builder, longest, wide_size(builder, *m.array, m.dimension));
  }
  for (size_t i = 0; i < at->members.count; i++) {
    struct member m = at->members.at[i];
    if (adapts(at, m) && bound_of(m) >= room) continue;
    hlo_op *x = *m.array;
    if (!is_dynamic(m)) {
      hlo_op *size = wide_size(builder, x, m.dimension);
      if (adapts(at, m)) size = size_min(builder, size, longest);
      x = hlo_set_dimension_size(builder, x, narrow_size(builder, size), m.dimension);
    }
    *m.array = raise_bound_to(builder, x, m.dimension, room);
  }
  return room;
}

/* New dimensions are static. The op's tie cuts them to the other operands' sizes, for free. */
static hlo_op *broadcast_operand(hlo_builder *builder, hlo_op *x, const hlo_shape *common) {
  int64_t places[MAX_RANK];
  for (int d = 0; d < x->shape->rank; d++) {
    places[d] = d + common->rank - x->shape->rank;
    x = lower_bound_to(builder, x, d, common->dims[places[d]]);
  }
  return broadcast_at_bounds(builder, x, common, places);
}

/* Gives the operands one shape, sets the op's checks, and finds the bounds that its result needs.
 * Does nothing if static sizes conflict. */
static bool meet(hlo_builder *builder, hlo_op *op, hlo_op **operands, size_t count,
                 hlo_shape *tight) {
  hlo_shape common = shape_scalar(HLO_PRED);
  for (size_t i = 0; i < count; i++)
    common.rank = (int)greater(common.rank, operands[i]->shape->rank);
  meeting *meetings = NEW_ARRAY(scratch(), meeting, (size_t)common.rank);
  for (int d = 0; d < common.rank; d++)
    if ((meetings[d] = meeting_at(builder, operands, count, common.rank - d)).conflicts)
      return false;
  *tight = common;
  uint32_t checked = 0;
  for (int d = 0; d < common.rank; d++) {
    common.dims[d] = tight->dims[d] = meetings[d].least_bound;
    if (needs_no_check(&meetings[d])) continue;
    checked |= only_dimension(d);
    tight->dims[d] = tight_bound(&meetings[d], INT64_MAX);
  }
  for (int d = 0; d < common.rank; d++)
    if (set_has(checked, d)) common.dims[d] = make_room(&meetings[d]);
  if (checked && !op->size_checks) op->size_checks = builder_checks(builder);
  for (size_t i = 0; i < count; i++) operands[i] = broadcast_operand(builder, operands[i], &common);
  return true;
}

/* Operands that cannot meet are passed on as they are, so that the error shows their shapes. */
hlo_op *add_broadcasting(hlo_builder *builder, hlo_op *op, hlo_op *const *given, size_t count) {
  hlo_op **operands = checked_operands(builder, given, count, 0);
  bool mixes_types = op->opcode == OP_MAP || op->opcode == OP_STOCHASTIC_CONVERT, can_meet = true;
  for (size_t i = 0; i < count; i++) {
    bool is_predicate = op->opcode == OP_SELECT && i == 0;
    can_meet &= shape_is_array(operands[i]->shape) &&
                (mixes_types || is_predicate ||
                 operands[i]->shape->type == operands[count - 1]->shape->type);
  }
  hlo_shape tight;
  can_meet = can_meet && meet(builder, op, operands, count, &tight);
  int64_t all[MAX_RANK];
  for (int d = 0; op->opcode == OP_MAP && count && d < operands[0]->shape->rank; d++) {
    all[d] = d;
    op->dimensions = (int_list){all, (size_t)d + 1};
  }
  hlo_op *result = builder_add_on(builder, op, operands, count);
  for (int d = 0; can_meet && d < tight.rank; d++)
    result = lower_bound_to(builder, result, d, tight.dims[d]);
  return result;
}
