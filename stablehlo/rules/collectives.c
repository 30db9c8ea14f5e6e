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

static const mlir_attribute *field_of(const mlir_attribute *record, const char *name) {
  const mlir_attribute *field = mlir_find(record->items, name);
  if (!field) fail(HLO_INVALID, "its replica groups lack `%s`", name);
  return field;
}

static device_mesh mesh_of(const site *at, mlir_attribute given) {
  mlir_module *module = at->lowering->module;
  if (given.kind == MLIR_TEXT) {
    const mlir_op *named = map_get(&at->lowering->symbols, given.text.at, given.text.size);
    if (!named) fail(HLO_INVALID, "the mesh @%s is not defined", given.text.at);
    given.items = named->attributes;
  }
  mlir_attributes listed = field_of(&given, "axes")->items;
  if (listed.count > MAX_RANK) fail(HLO_LIMIT, "its mesh has more than %d axes", MAX_RANK);
  mesh_axis *axes = NEW_ARRAY(scratch(), mesh_axis, listed.count + 1);
  axes[0] = (mesh_axis){"", 1}; /* For a mesh of one device and no axis. */
  for (size_t i = 0; i < listed.count; i++)
    axes[i] = (mesh_axis){mlir_text(module, field_of(&listed.at[i], "name")),
                          mlir_integer(module, field_of(&listed.at[i], "size"))};
  const mlir_attribute *ids = mlir_find(given.items, "device_ids");
  return (device_mesh){.axes = {axes, listed.count ? listed.count : 1},
                       .device_ids = ids ? mlir_integers(module, ids) : (int_list){0}};
}

/* An axis is given by its number, its name, or a record that may name a part of it. */
static axis_reference axis_in(mlir_module *module, const device_mesh *mesh,
                              const mlir_attribute *given) {
  if (given->kind == MLIR_NUMBER) return (axis_reference){.axis = mlir_integer(module, given)};
  const char *name = mlir_text(module, given->kind == MLIR_TEXT ? given : field_of(given, "name"));
  axis_reference found = {0};
  while (found.axis < (int64_t)mesh->axes.count &&
         strcmp(mesh->axes.at[found.axis].name, name) != 0)
    found.axis++;
  const mlir_attribute *part = mlir_find(given->items, "sub_axis_info");
  int_list sizes = part ? mlir_integers(module, part) : (int_list){0};
  return sizes.count == 2 ? (axis_reference){found.axis, sizes.at[0], sizes.at[1]} : found;
}

static int_lists groups_of(const site *at, const char *name) {
  const mlir_attribute *given = site_attribute(at, name);
  if (given->kind != MLIR_DICTIONARY) return listed_groups(at, name);
  compact_groups groups = {.mesh = mesh_of(at, *field_of(given, "mesh"))};
  mlir_attributes listed = field_of(given, "axes")->items;
  axis_reference *axes = NEW_ARRAY(scratch(), axis_reference, listed.count);
  for (size_t i = 0; i < listed.count; i++)
    axes[i] = axis_in(at->lowering->module, &groups.mesh, &listed.at[i]);
  groups.axes = (axis_references){axes, listed.count};
  int_lists lists = compact_groups_expand(scratch(), &(map){.memory = scratch()}, &groups);
  spend_on_bytes(at->lowering,
                 lists.count * (sizeof *lists.at + lists.at->count * sizeof(int64_t)));
  return lists;
}

static hlo_op collective_of(const site *at, opcode code) {
  hlo_op op = site_attributes(at, code);
  bool permutes = code == OP_COLLECTIVE_PERMUTE;
  op.collective.groups = groups_of(at, permutes ? "source_target_pairs" : "replica_groups");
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
  if (op.collective.has_dynamic_root) { /* The roots, which come last, serve all the others. */
    for (size_t i = 0; reducer && i + 1 < at->count; i++)
      at->in[i] = *promoted_for(at->builder, reducer, &at->in[i], 1);
    return builder_add_on(at->builder, &op, at->in, at->count);
  }
  bool scales = op.opcode == OP_ALL_GATHER || op.opcode == OP_REDUCE_SCATTER;
  for (size_t i = 0; i < at->count; i++) {
    hlo_op *x = reducer ? *promoted_for(at->builder, reducer, &at->in[i], 1) : at->in[i];
    op.shape = scales ? scaled_shape(at, &op, x, i) : NULL;
    x = builder_add_on(at->builder, &op, &x, 1);
    at->in[i] = op.opcode == OP_ALL_TO_ALL ? rejoined(at, &op, x) : x;
  }
  return packed_results(at->builder, (op_list){at->in, at->count});
}

static hlo_op *lower_replica_sum(const site *at) {
  hlo_op op = collective_of(at, OP_ALL_REDUCE);
  const hlo_computation *sum = hlo_reducer(at->builder, "add", site_array(at, 0)->type);
  op.callees = &sum;
  op.callee_count = 1;
  return builder_add_on(at->builder, &op, at->in, 1);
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
    {"cross-replica-sum", 1, .lower = lower_replica_sum},
    {"reduce_scatter", 1, .lower = lower_collective},
    {0},
};
