#include "hlo/annotations.h"

#include "hlo/base/map.h"

#include <inttypes.h>
#include <string.h>

const op_annotations *annotations_of(const hlo_op *op) {
  static const op_annotations blank;
  return op->annotations ? op->annotations : &blank;
}

const module_annotations *annotations_of_module(const hlo_module *module) {
  static const module_annotations blank;
  return module->annotations ? module->annotations : &blank;
}

static bool is_id(int64_t id, size_t count) { return id >= 1 && (uint64_t)id <= count; }

static const char *nonempty(const char *string) { return string && *string ? string : NULL; }

const op_source *source_from_metadata(arena *memory, const op_metadata *metadata,
                                      const stack_frame_tables *tables) {
  op_source source = {nonempty(metadata->op_name), nonempty(metadata->source_file),
                      (int32_t)metadata->source_line, (int32_t)metadata->source_column};
  if (!source.file && is_id(metadata->stack_frame_id, tables->frames.count)) {
    int64_t id = tables->frames.at[metadata->stack_frame_id - 1].file_location_id;
    const file_location *place =
        is_id(id, tables->locations.count) ? &tables->locations.at[id - 1] : NULL;
    if (place && is_id(place->file_name_id, tables->file_names.count)) {
      source.file = nonempty(tables->file_names.at[place->file_name_id - 1]);
      source.line = (int32_t)place->line;
      source.column = (int32_t)place->column;
    }
  }
  return source.name || source.file ? arena_copy(memory, &source, 1, sizeof source) : NULL;
}

/* Both compact forms are a walk over a grid of devices, one stride at a time. */
typedef struct device_walk {
  int64_t group_size, rank, sizes[2 * MAX_RANK], strides[2 * MAX_RANK];
} device_walk;

static _Noreturn void fail_groups(const char *cause) {
  fail(HLO_INVALID, "bad replica groups: %s", cause);
}

static void walk_add(device_walk *walk, int64_t size, int64_t stride) {
  if (size == 1) return; /* So the limit on devices bounds the rank too. */
  walk->sizes[walk->rank] = size;
  walk->strides[walk->rank++] = stride;
}

static int64_t times_devices(int64_t product, int64_t size) {
  if (size < 1) fail_groups("a size is less than 1");
  if (size > MAX_GROUPED_DEVICES / product)
    fail(HLO_LIMIT, "replica groups name more than %d devices", MAX_GROUPED_DEVICES);
  return product * size;
}

/* Sets row-major strides, and returns the number of devices. */
static int64_t grid_strides(const int64_t *sizes, size_t rank, int64_t *strides) {
  int64_t count = 1;
  for (size_t i = rank; i-- > 0;) {
    strides[i] = count;
    count = times_devices(count, sizes[i]);
  }
  return count;
}

static int64_t walk_iota(device_walk *walk, const compact_groups *groups) {
  int_list dims = groups->iota_dims, order = groups->iota_permutation;
  if (dims.count > MAX_RANK)
    fail(HLO_LIMIT, "replica groups' iota has more than %d dimensions", MAX_RANK);
  if (order.count && order.count != dims.count) fail_groups("the permutation has the wrong length");
  int64_t strides[MAX_RANK], count = grid_strides(dims.at, dims.count, strides);
  if (count != times_devices(times_devices(1, groups->group_count), groups->group_size))
    fail_groups("the iota and the groups differ in size");
  uint32_t seen = 0;
  for (size_t i = 0; i < dims.count; i++) {
    int64_t axis = order.count ? order.at[i] : (int64_t)i;
    if (axis < 0 || axis >= (int64_t)dims.count || set_has(seen, axis))
      fail_groups("the transposition is not a permutation");
    seen |= UINT32_C(1) << axis;
    walk_add(walk, dims.at[axis], strides[axis]);
  }
  walk->group_size = groups->group_size;
  return count;
}

/* Adds, major first, the stretches of the mesh's device numbers that `grouped` leaves out. */
static void walk_between(device_walk *walk, const device_walk *grouped, int64_t count) {
  int64_t placed = 0;
  for (int64_t top = count;; placed++) {
    int64_t next = -1;
    for (int64_t i = 0; i < grouped->rank; i++)
      if (grouped->strides[i] < top && (next < 0 || grouped->strides[i] > grouped->strides[next]))
        next = i;
    int64_t bottom = next < 0 ? 1 : grouped->strides[next] * grouped->sizes[next];
    if (top % bottom || (next < 0 && placed != grouped->rank)) fail_groups("mesh axes overlap");
    walk_add(walk, top / bottom, bottom);
    if (next < 0) return;
    top = grouped->strides[next];
  }
}

static int64_t walk_mesh(device_walk *walk, const compact_groups *groups) {
  size_t rank = groups->mesh.axes.count;
  if (rank > MAX_RANK) fail(HLO_LIMIT, "replica groups' mesh has more than %d axes", MAX_RANK);
  int64_t sizes[MAX_RANK], strides[MAX_RANK];
  for (size_t i = 0; i < rank; i++) sizes[i] = groups->mesh.axes.at[i].size;
  int64_t count = grid_strides(sizes, rank, strides);
  if (groups->mesh.device_ids.count && (int64_t)groups->mesh.device_ids.count != count)
    fail_groups("the mesh has the wrong number of devices");

  device_walk grouped = {.group_size = 1};
  for (size_t i = 0; i < groups->axes.count; i++) {
    axis_reference part = groups->axes.at[i];
    if (part.axis < 0 || part.axis >= (int64_t)rank) fail_groups("the mesh has no such axis");
    int64_t whole = sizes[part.axis], size = part.size ? part.size : whole;
    int64_t span = times_devices(times_devices(1, part.size ? part.pre_size : 1), size);
    if (whole % span) fail_groups("a sub-axis does not divide its axis");
    grouped.group_size = times_devices(grouped.group_size, size);
    walk_add(&grouped, size, strides[part.axis] * (whole / span));
  }
  walk_between(walk, &grouped, count);
  for (int64_t i = 0; i < grouped.rank; i++) walk_add(walk, grouped.sizes[i], grouped.strides[i]);
  walk->group_size = grouped.group_size;
  return count;
}

static int_lists write_out(arena *memory, const device_walk *walk, int64_t count, int_list ids) {
  int64_t *devices = NEW_ARRAY(memory, int64_t, (size_t)count);
  for (int64_t i = 0; i < count; i++) {
    for (int64_t axis = walk->rank, rest = i; axis-- > 0; rest /= walk->sizes[axis])
      devices[i] += rest % walk->sizes[axis] * walk->strides[axis];
    if (ids.count) devices[i] = ids.at[devices[i]];
  }
  size_t size = (size_t)walk->group_size, group_count = (size_t)count / size;
  int_list *lists = NEW_ARRAY(memory, int_list, group_count);
  for (size_t i = 0; i < group_count; i++) lists[i] = (int_list){devices + i * size, size};
  return (int_lists){lists, group_count};
}

/* Counts devices against a total for the module, since a few bytes can name a million. */
static void charge_devices(map *known, int64_t count) {
  const int64_t limit = 16 * (int64_t)MAX_GROUPED_DEVICES;
  void **slot = map_slot(known, "total", 5);
  if (!*slot) *slot = NEW(known->memory, int64_t);
  int64_t *total = *slot;
  if ((*total += count) > limit)
    fail(HLO_LIMIT, "the module's replica groups have more than %" PRId64 " members", limit);
}

/* A mesh's devices in order; empty for 0, 1, 2 and so on. */
static int_list mesh_devices(arena *memory, map *known, const device_mesh *mesh, int64_t count) {
  if (!mesh->iota_dims.count) return mesh->device_ids;
  compact_groups all = {.group_count = 1,
                        .group_size = count,
                        .iota_dims = mesh->iota_dims,
                        .iota_permutation = mesh->iota_permutation};
  charge_devices(known, count);
  return compact_groups_expand(memory, known, &all).at[0];
}

int_lists compact_groups_expand(arena *memory, map *known, const compact_groups *groups) {
  device_walk walk = {0};
  int64_t count = groups->mesh.axes.count ? walk_mesh(&walk, groups) : walk_iota(&walk, groups);
  int_list ids =
      groups->mesh.axes.count ? mesh_devices(memory, known, &groups->mesh, count) : (int_list){0};
  if (ids.count) return write_out(memory, &walk, count, ids);

  int_lists *lists = map_get(known, &walk, sizeof walk);
  if (!lists) {
    charge_devices(known, count);
    lists = NEW(known->memory, int_lists);
    *lists = write_out(memory, &walk, count, (int_list){0});
    *map_slot(known, &walk, sizeof walk) = lists;
  }
  return *lists;
}

static const char SIZES_KEY[] = "dynhlo_sizes", RANGE_KEY[] = "dynhlo_check";
static const char FUNCTION_KEY[] = "dynhlo_function";
const char *const rule_keys[RULE_KINDS] = {"dynhlo_jvp", "dynhlo_vjp"};
static const char *const size_check_words[] = {
    [SIZES_CHECKED] = "broadcast", [SIZES_EXACT] = "equal"};

bool is_device_count(const char *key) {
  return strcmp(key, "replica_count") == 0 || strcmp(key, "num_partitions") == 0;
}

op_annotations annotations_to_write(const hlo_op *op) {
  op_annotations notes = *annotations_of(op);
  if (op->annotations && !notes.stands_alone) return notes;
  if (op->source)
    notes.metadata = (op_metadata){.op_name = op->source->name,
                                   .source_file = op->source->file,
                                   .source_line = op->source->line,
                                   .source_column = op->source->column};
  VECTOR(string_pair) pairs = {0};
  if (op->range_check) PUSH(scratch(), pairs, (string_pair){RANGE_KEY, op->range_check});
  if (op->size_checks)
    PUSH(scratch(), pairs, (string_pair){SIZES_KEY, size_check_words[op->size_checks]});
  if (rules_of(op) && op->rules->function)
    PUSH(scratch(), pairs, (string_pair){FUNCTION_KEY, op->rules->function});
  for (int kind = 0; kind < RULE_KINDS; kind++)
    if (stored_rule(op, kind))
      PUSH(scratch(), pairs, (string_pair){rule_keys[kind], stored_rule(op, kind)->name});
  for (size_t i = 0; i < notes.frontend_attributes.count; i++)
    PUSH(scratch(), pairs, notes.frontend_attributes.at[i]);
  notes.frontend_attributes = (string_pairs){pairs.at, pairs.count};
  return notes;
}

static size_checks size_checks_named(const hlo_op *op, const char *word) {
  for (size_checks level = SIZES_CHECKED; level <= SIZES_EXACT; level++)
    if (!strcmp(word, size_check_words[level])) return level;
  fail_at(op, HLO_INVALID, "%s must be \"broadcast\" or \"equal\", not \"%s\"", SIZES_KEY, word);
}

/* XLA's passes copy frontend attributes to the ops that they make, where they say nothing. */
void read_checks(hlo_op *op) {
  string_pairs pairs = annotations_of(op)->frontend_attributes;
  bool ties = op_row(op)->flags & ELEMENTWISE || op->opcode == OP_CUSTOM_CALL;
  for (size_t i = 0; i < pairs.count; i++) {
    const char *key = pairs.at[i].key ? pairs.at[i].key : "";
    const char *value = pairs.at[i].value ? pairs.at[i].value : "";
    if (ties && !strcmp(key, SIZES_KEY)) op->size_checks = size_checks_named(op, value);
    if (op->opcode == OP_CLAMP && !strcmp(key, RANGE_KEY)) op->range_check = value;
  }
}

/* XLA's passes remove a rule, which nothing calls. The module must still run without it. */
const derivative_rules *
rules_named_by(string_pairs pairs, const hlo_computation *(*find)(void *context, const char *name),
               void *context) {
  derivative_rules rules = {0};
  bool has_rules = false;
  for (size_t i = 0; i < pairs.count; i++) {
    const char *key = pairs.at[i].key, *value = pairs.at[i].value;
    if (!key || !value) continue;
    if (!strcmp(key, FUNCTION_KEY)) rules.function = value;
    for (int kind = 0; kind < RULE_KINDS; kind++) {
      if (strcmp(key, rule_keys[kind]) != 0) continue;
      rules.stored[kind] = find(context, value);
      has_rules = true;
    }
  }
  return has_rules || rules.function ? arena_copy(scratch(), &rules, 1, sizeof rules) : NULL;
}

static const hlo_computation *computation_in_map(void *by_name, const char *name) {
  return map_get(by_name, name, strlen(name));
}

void read_derivative_rules(hlo_module *module) {
  map by_name = {.memory = scratch()};
  for (size_t c = 0; c < module->computation_count; c++) {
    const char *name = module->computations[c]->name;
    if (name) *map_slot(&by_name, name, strlen(name)) = module->computations[c];
  }
  for (size_t c = 0; c < module->computation_count; c++)
    for (size_t i = 0; i < module->computations[c]->op_count; i++) {
      hlo_op *op = module->computations[c]->ops[i];
      if (op->opcode != OP_CALL) continue;
      const derivative_rules *rules =
          rules_named_by(annotations_of(op)->frontend_attributes, computation_in_map, &by_name);
      if (rules) op->rules = arena_copy(&module->memory, rules, 1, sizeof *rules);
    }
}

bool entry_layout_fits(const hlo_module *module) {
  const module_annotations *notes = annotations_of_module(module);
  const hlo_computation *entry = module->entry;
  if (!notes->entry_result) return true;
  if (notes->entry_parameters.count != entry->parameter_count) return false;
  for (size_t i = 0; i < entry->parameter_count; i++)
    if (!shape_compatible(notes->entry_parameters.at[i], entry->parameters[i]->shape)) return false;
  return shape_compatible(notes->entry_result, entry->root->shape);
}
