/* Collectives. */
#include "hlo/base/integers.h"
#include "stablehlo/lowering.h"

#include <inttypes.h>

/* Rows are filled with -1 where groups differ in size. */
static int_lists listed_groups(const site *at, const char *name) {
  const mlir_elements *table = site_attribute(at, name)->elements;
  if (!table || table->type->rank != 2) fail(HLO_INVALID, "`%s` must be a matrix", name);
  int_list ids = site_list(at, name);
  size_t count = ids.count ? (size_t)table->type->dims[0] : 0, width = (size_t)table->type->dims[1];
  int_list *rows = NEW_ARRAY(scratch(), int_list, count);
  for (size_t g = 0; g < count; g++) {
    rows[g] = (int_list){ids.at + g * width, width};
    while (rows[g].count && rows[g].at[rows[g].count - 1] == -1) rows[g].count--;
  }
  return (int_lists){rows, count};
}

static hlo_op collective_of(const site *at, opcode code) {
  hlo_op op = site_attributes(at, code);
  bool permutes = code == OP_COLLECTIVE_PERMUTE;
  op.collective.groups = listed_groups(at, permutes ? "source_target_pairs" : "replica_groups");
  op.collective.channel_id = site_integer_or(at, "handle", site_integer_or(at, "channel_id", 0));
  for (size_t g = 0; permutes && g < op.collective.groups.count; g++)
    if (op.collective.groups.at[g].count != 2) fail(HLO_INVALID, "its groups must be pairs");
  return op;
}

/* With no groups, all devices take part, and only types tell how many those are. */
static int64_t devices_between(const hlo_op *op, const hlo_shape *part, const hlo_shape *whole) {
  int_lists groups = op->collective.groups;
  if (groups.count) return greater((int64_t)groups.at[0].count, 1);
  int64_t d = op->dimensions.at[0];
  if (d >= part->rank || d >= whole->rank || part->dynamic || whole->dynamic) return 1;
  return part->dims[d] ? greater(whole->dims[d] / part->dims[d], 1) : 1;
}

/* Gathers and scatters scale one dimension by the size of a group. */
static const hlo_shape *scaled_shape(const site *at, const hlo_op *op, hlo_op *x, size_t result) {
  int64_t d = op->dimensions.at[0];
  hlo_shape shape = *checked_dimension(at->builder, x, d);
  bool gathers = op->opcode == OP_ALL_GATHER;
  const hlo_shape *type = site_type(at, result);
  int64_t devices = devices_between(op, gathers ? &shape : type, gathers ? type : &shape);
  if (gathers ? shape.dims[d] > MAX_ELEMENTS / devices : shape.dims[d] % devices)
    fail(HLO_INVALID, "dimension %" PRId64 " of %s does not suit %" PRId64 " devices", d,
         shape_string(&shape), devices);
  shape.dims[d] = gathers ? shape.dims[d] * devices : shape.dims[d] / devices;
  return shape_keep(scratch(), shape);
}

/* HLO's op joins the parts along the dimension that it split. */
static hlo_op *rejoined(const site *at, const hlo_op *op, hlo_op *x) {
  int64_t split = op->dimensions.at[0], joined = site_integer(at, "concat_dimension");
  int64_t count = site_integer(at, "split_count");
  int64_t length = checked_dimension(at->builder, x, split)->dims[split];
  int_lists groups = op->collective.groups;
  if (count < 1 || (groups.count && count != (int64_t)groups.at[0].count) || length % count)
    fail(HLO_INVALID,
         "`split_count` must be the size of a replica group, and divide the dimension");
  if (split == joined || count == 1) return x;
  spend_ops(at->lowering, (size_t)count);
  hlo_op **parts = NEW_ARRAY(scratch(), hlo_op *, count);
  int64_t size = length / count;
  for (int64_t i = 0; i < count; i++)
    parts[i] = hlo_slice_in_dim(at->builder, x, i * size, (i + 1) * size, 1, split);
  return hlo_concat_in_dim(at->builder, parts, (size_t)count, joined);
}

/* The rules have the names of HLO's ops, with `_` for `-`. */
static opcode opcode_of_rule(const site *at) {
  char *name = arena_printf(scratch(), "%s", at->rule->name);
  for (char *next = name; (next = strchr(next, '_'));) *next = '-';
  return opcode_named(name, strlen(name));
}

static hlo_op *lower_collective(const site *at) {
  hlo_op op = collective_of(at, opcode_of_rule(at));
  const hlo_computation *reducer = NULL;
  if (op_row(&op)->callee_count) reducer = lower_computation(at, site_region(at, 0));
  op.callees = &reducer;
  op.callee_count = reducer != NULL;
  bool scales = op.opcode == OP_ALL_GATHER || op.opcode == OP_REDUCE_SCATTER;
  for (size_t i = 0; i < at->count; i++) {
    hlo_op *x = reducer ? *promoted_for(at->builder, reducer, &at->in[i], 1) : at->in[i];
    op.shape = scales ? scaled_shape(at, &op, x, i) : NULL;
    x = builder_add_on(at->builder, &op, &x, 1);
    at->in[i] = op.opcode == OP_ALL_TO_ALL ? rejoined(at, &op, x) : x;
  }
  return packed_results(at->builder, (op_list){at->in, at->count});
}

static hlo_op *lower_ragged_exchange(const site *at) {
  hlo_op op = collective_of(at, OP_RAGGED_ALL_TO_ALL);
  return builder_add_on(at->builder, &op, at->in, at->count);
}

const lowering_rule collective_lowerings[] = {
    {"@ragged_all_to_all", 6, .lower = lower_ragged_exchange},
    {"all_gather", AT_LEAST(1), .lower = lower_collective},
    {"all_reduce", AT_LEAST(1), .lower = lower_collective},
    {"all_to_all", AT_LEAST(1), .lower = lower_collective},
    {"collective_broadcast", AT_LEAST(1), .lower = lower_collective},
    {"collective_permute", 1, .lower = lower_collective},
    {"collective_reduce", AT_LEAST(1), .lower = lower_collective},
    {"reduce_scatter", 1, .lower = lower_collective},
    {0},
};
