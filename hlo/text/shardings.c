#include "hlo/text/syntax.h"

#include <inttypes.h>

static const char *const sharding_words[] = {[SHARDING_REPLICATED] = "replicated",
                                             [SHARDING_MAXIMAL] = "maximal",
                                             [SHARDING_MANUAL] = "manual",
                                             [SHARDING_UNKNOWN] = "unknown",
                                             [SHARDING_UNREDUCED] = "unreduced"};

/* Devices in order, reshaped and transposed: [2,4]T(1,0) */

static void scan_iota(scanner *in, int_list *dims, int_list *permutation) {
  *dims = scan_integers(in, "[]");
  if (scan_accept_word(in, "T")) {
    *permutation = scan_integers(in, "()");
    return;
  }
  int64_t *unchanged = NEW_ARRAY(in->memory, int64_t, dims->count);
  for (size_t i = 0; i < dims->count; i++) unchanged[i] = (int64_t)i;
  *permutation = (int_list){unchanged, dims->count};
}

static void emit_iota(text *out, int_list dims, int_list permutation) {
  emit_integers(out, "[]", dims);
  if (dims.count < 2 || !permutation.count) return;
  text_add_char(out, 'T');
  emit_integers(out, "()", permutation);
}

/* Meshes: mesh['x'=2,'y'=2], device_ids=(3,2,1,0) */

static void scan_device_ids(scanner *in, device_mesh *mesh) {
  scan_expect(in, '(');
  if (scan_peek(in) == '[')
    scan_iota(in, &mesh->iota_dims, &mesh->iota_permutation);
  else
    mesh->device_ids = scan_bare_integers(in);
  scan_expect(in, ')');
}

static bool accept_mesh(scanner *in, device_mesh *mesh) {
  if (scan_accept_word(in, "maximal_mesh") || scan_accept_word(in, "single_device")) {
    scan_expect(in, '[');
    scan_expect_key(in, "device_id");
    mesh->device_ids = scan_bare_integers(in);
    scan_expect(in, ']');
    return true;
  }
  if (!scan_accept_word(in, "mesh")) return false;
  VECTOR(mesh_axis) axes = {0};
  while (scan_item(in, "[]", axes.count)) {
    if (axes.count == MAX_RANK) fail(HLO_LIMIT, "a mesh has more than %d axes", MAX_RANK);
    const char *name = scan_string(in);
    scan_expect(in, '=');
    PUSH(in->memory, axes, (mesh_axis){name, scan_integer(in)});
  }
  SET_LIST(mesh->axes, axes);
  const char *after = in->at;
  if (scan_accept(in, ',') && scan_accept_word(in, "device_ids") && scan_accept(in, '='))
    scan_device_ids(in, mesh);
  else
    in->at = after;
  return true;
}

static void emit_axis_name(text *out, const mesh_axis *axis) {
  size_t start = out->size;
  emit_string(out, axis->name);
  out->at[start] = out->at[out->size - 1] = '\'';
}

static void emit_mesh(text *out, const device_mesh *mesh) {
  if (!mesh->axes.count && mesh->device_ids.count) {
    text_printf(out, "maximal_mesh[device_id=%" PRId64 "]", mesh->device_ids.at[0]);
    return;
  }
  text_add(out, "mesh[");
  for (size_t i = 0; i < mesh->axes.count; i++) {
    emit_separator(out, ",", i);
    emit_axis_name(out, &mesh->axes.at[i]);
    text_printf(out, "=%" PRId64, mesh->axes.at[i].size);
  }
  text_add_char(out, ']');
  if (!mesh->device_ids.count && !mesh->iota_dims.count) return;
  text_add(out, ", device_ids=(");
  if (mesh->iota_dims.count)
    emit_iota(out, mesh->iota_dims, mesh->iota_permutation);
  else
    emit_integers(out, "", mesh->device_ids);
  text_add_char(out, ')');
}

static axis_reference scan_axis(scanner *in, const device_mesh *mesh) {
  const char *place = scan_place(in), *name = scan_string(in);
  size_t axis = 0;
  while (axis < mesh->axes.count && strcmp(mesh->axes.at[axis].name, name) != 0) axis++;
  if (axis == mesh->axes.count) scan_fail(in, place, "the mesh has no such axis");
  axis_reference reference = {.axis = (int64_t)axis};
  if (scan_accept(in, ':')) {
    scan_expect(in, '(');
    reference.pre_size = scan_integer(in);
    scan_expect(in, ')');
    reference.size = scan_integer(in);
  }
  return reference;
}

/* {'x', 'y':(1)2}. Where `is_closed` is not NULL, a `?` among them clears it. */
static axis_references scan_axes(scanner *in, const device_mesh *mesh, bool *is_closed) {
  VECTOR(axis_reference) axes = {0};
  for (size_t i = 0; scan_item(in, "{}", i); i++)
    if (is_closed && scan_accept(in, '?'))
      *is_closed = false;
    else
      PUSH(in->memory, axes, scan_axis(in, mesh));
  return (axis_references){axes.at, axes.count};
}

static void emit_axes(text *out, const device_mesh *mesh, axis_references axes, bool is_closed) {
  text_add_char(out, '{');
  for (size_t i = 0; i < axes.count; i++) {
    axis_reference reference = axes.at[i];
    if ((uint64_t)reference.axis >= mesh->axes.count)
      fail(HLO_INVALID, "a sharding names an axis that its mesh lacks");
    emit_separator(out, ",", i);
    emit_axis_name(out, &mesh->axes.at[reference.axis]);
    if (reference.size)
      text_printf(out, ":(%" PRId64 ")%" PRId64, reference.pre_size, reference.size);
  }
  text_add(out, is_closed ? "}" : axes.count ? ",?}" : "?}");
}

/* Replica groups: [2,4]<=[8], or mesh['x'=2,'y'=4] {'y'} */

const compact_groups *scan_compact_groups(scanner *in) {
  compact_groups *groups = NEW(in->memory, compact_groups);
  if (accept_mesh(in, &groups->mesh)) {
    groups->axes = scan_axes(in, &groups->mesh, NULL);
    return groups;
  }
  scan_expect(in, '[');
  groups->group_count = scan_integer(in);
  scan_expect(in, ',');
  groups->group_size = scan_integer(in);
  scan_expect(in, ']');
  scan_expect_symbol(in, "<=");
  scan_iota(in, &groups->iota_dims, &groups->iota_permutation);
  return groups;
}

void emit_compact_groups(text *out, const compact_groups *groups) {
  if (groups->mesh.axes.count) {
    emit_mesh(out, &groups->mesh);
    text_add_char(out, ' ');
    emit_axes(out, &groups->mesh, groups->axes, true);
  } else {
    emit_integers(out, "[]", INTS(groups->group_count, groups->group_size));
    text_add(out, "<=");
    emit_iota(out, groups->iota_dims, groups->iota_permutation);
  }
}

/* A sharding's metadata is one struct, or a list of them. */

static bool is_at_nested_braces(scanner *in) {
  const char *place = in->at;
  int next = scan_accept(in, '{') ? scan_peek(in) : END_OF_TEXT;
  in->at = place;
  return next == '{' || next == '}';
}

static void scan_sharding_metadata(scanner *in, sharding *result) {
  VECTOR(op_metadata) list = {0};
  bool is_list = is_at_nested_braces(in);
  while (is_list ? scan_item(in, "{}", list.count) : !list.count) {
    PUSH(in->memory, list, (op_metadata){0});
    metadata_syntax.read(in, &list.at[list.count - 1]);
  }
  SET_LIST(result->metadata, list);
}

static void emit_sharding_metadata(text *out, const sharding *split, const char *separator) {
  size_t count = split->metadata.count;
  if (!count) return;
  text_printf(out, "%smetadata=%s", separator, count > 1 ? "{" : "");
  for (size_t i = 0; i < count; i++) {
    emit_separator(out, ", ", i);
    metadata_syntax.write(out, &split->metadata.at[i]);
  }
  if (count > 1) text_add_char(out, '}');
}

/* {mesh['x'=2,'y'=2], [{'x'}, {?}], replicated={'y'}} */

static axis_references every_axis(arena *memory, const device_mesh *mesh) {
  axis_reference *axes = NEW_ARRAY(memory, axis_reference, mesh->axes.count);
  for (size_t i = 0; i < mesh->axes.count; i++) axes[i].axis = (int64_t)i;
  return (axis_references){axes, mesh->axes.count};
}

static void scan_dimension_shardings(scanner *in, named_sharding *named) {
  VECTOR(dimension_sharding) dimensions = {0};
  while (scan_item(in, "[]", dimensions.count)) {
    bool is_closed = true;
    axis_references axes = scan_axes(in, &named->mesh, &is_closed);
    PUSH(in->memory, dimensions, (dimension_sharding){axes, is_closed});
  }
  SET_LIST(named->dimensions, dimensions);
}

enum { REPLICATED, UNREDUCED, MANUAL };
static const char *const reduction_words[] = {"sum", "max", "min"};

static void scan_named_sharding(scanner *in, sharding *result, named_sharding *named) {
  static const char *const parts[] = {"replicated", "unreduced", "manual", "metadata"};
  axis_references *axes[] = {&named->replicated_axes, &named->unreduced_axes, &named->manual_axes};
  while (scan_accept(in, ','), scan_peek(in) != '}') {
    if (scan_peek(in) == '[') {
      scan_dimension_shardings(in, named);
      continue;
    }
    size_t part = (size_t)scan_choice(in, "a part of a sharding", parts, COUNT_OF(parts));
    bool has_value = scan_accept(in, '=');
    if (has_value && part == UNREDUCED && scan_peek(in) != '{') {
      named->reduction = scan_choice(in, "a reduction", reduction_words, COUNT_OF(reduction_words));
      has_value = scan_peek(in) == '{';
    }
    if (part == COUNT_OF(axes))
      scan_sharding_metadata(in, result);
    else if (has_value)
      *axes[part] = scan_axes(in, &named->mesh, NULL);
    else if (part != REPLICATED)
      *axes[part] = every_axis(in->memory, &named->mesh);
  }
}

static void emit_named_sharding(text *out, const named_sharding *named) {
  const device_mesh *mesh = &named->mesh;
  emit_mesh(out, mesh);
  if (!mesh->axes.count && mesh->device_ids.count) return;
  const char *const keys[] = {", replicated=", ", unreduced=", ", manual="};
  const axis_references axes[] = {named->replicated_axes, named->unreduced_axes,
                                  named->manual_axes};
  if (!named->dimensions.count && !axes[REPLICATED].count && !axes[UNREDUCED].count &&
      !axes[MANUAL].count) {
    text_add(out, ", replicated");
    return;
  }
  text_add(out, ", [");
  for (size_t i = 0; i < named->dimensions.count; i++) {
    emit_separator(out, ", ", i);
    emit_axes(out, mesh, named->dimensions.at[i].axes, named->dimensions.at[i].is_closed);
  }
  text_add_char(out, ']');
  for (size_t i = 0; i < COUNT_OF(axes); i++) {
    if (!axes[i].count) continue;
    text_add(out, keys[i]);
    if (i == UNREDUCED && named->reduction)
      emit_choice(out, named->reduction, reduction_words, COUNT_OF(reduction_words));
    emit_axes(out, mesh, axes[i], true);
  }
}

/* {devices=[2,1,2]<=[4] last_tile_dim_replicate} */

static int64_t scan_sharding_type(scanner *in) {
  return scan_choice(in, "`devices=` or a kind of sharding", sharding_words,
                     COUNT_OF(sharding_words));
}

static void scan_tiling(scanner *in, sharding *result) {
  result->type = SHARDING_TILED;
  result->tile_dims = scan_integers(in, "[]");
  if (scan_accept_symbol(in, "<="))
    scan_iota(in, &result->iota_dims, &result->iota_permutation);
  else
    result->devices = scan_bare_integers(in);
}

static bool accept_key(scanner *in, const char *key) {
  if (!scan_accept_word(in, key)) return false;
  scan_expect(in, '=');
  return true;
}

static void scan_sharding_part(scanner *in, sharding *result) {
  bool is_shard_as = scan_accept_word(in, "shard_as");
  if (is_shard_as || scan_accept_word(in, "shard_like")) {
    result->is_shard_group = true;
    result->shard_group_type = is_shard_as ? SHARD_AS : SHARD_LIKE;
    result->shard_group_id = scan_integer(in);
  } else if (accept_key(in, "devices")) {
    scan_tiling(in, result);
  } else if (accept_key(in, "device")) {
    result->devices = scan_bare_integers(in);
  } else if (accept_key(in, "last_tile_dims")) {
    result->last_tile_dims = scan_list_of(in, "{}", scan_sharding_type);
  } else if (accept_key(in, "metadata")) {
    scan_sharding_metadata(in, result);
  } else if (scan_accept_word(in, "last_tile_dim_replicate")) {
    result->replicate_on_last_tile_dim = true;
  } else {
    result->type = scan_sharding_type(in);
  }
}

/* The product of the sizes; or -1 if one is not positive, or it overflows. */
static int64_t device_count(int_list sizes) {
  int64_t count = 1;
  for (size_t i = 0; i < sizes.count; i++)
    if (sizes.at[i] < 1 || __builtin_mul_overflow(count, sizes.at[i], &count)) return -1;
  return count;
}

static bool devices_fit(const sharding *split) {
  int64_t listed = (int64_t)split->devices.count, needed = device_count(split->tile_dims);
  if (split->type != SHARDING_TILED) return listed == (split->type == SHARDING_MAXIMAL);
  return needed > 0 && needed == (listed ? listed : device_count(split->iota_dims));
}

static sharding scan_leaf_sharding(scanner *in) {
  const char *place = scan_place(in);
  sharding result = {0};
  named_sharding named = {0};
  scan_expect(in, '{');
  if (accept_mesh(in, &named.mesh)) {
    scan_named_sharding(in, &result, &named);
    result.named = arena_copy(in->memory, &named, 1, sizeof named);
  }
  while (!scan_accept(in, '}')) scan_sharding_part(in, &result);
  if (!devices_fit(&result)) scan_fail(in, place, "this sharding has the wrong number of devices");
  return result;
}

static void emit_tiling(text *out, const sharding *split) {
  text_add(out, "devices=");
  emit_integers(out, "[]", split->tile_dims);
  if (split->iota_dims.count) text_add(out, "<=");
  if (split->iota_dims.count)
    emit_iota(out, split->iota_dims, split->iota_permutation);
  else
    emit_integers(out, "", split->devices);
  if (split->replicate_on_last_tile_dim) text_add(out, " last_tile_dim_replicate");
  for (size_t i = 0; i < split->last_tile_dims.count; i++) {
    text_add(out, i ? ", " : " last_tile_dims={");
    emit_choice(out, split->last_tile_dims.at[i], sharding_words, COUNT_OF(sharding_words));
  }
  if (split->last_tile_dims.count) text_add_char(out, '}');
}

static void emit_leaf_sharding(text *out, const sharding *split) {
  text_add_char(out, '{');
  if (split->named) {
    emit_named_sharding(out, split->named);
  } else {
    if (split->type == SHARDING_TILED)
      emit_tiling(out, split);
    else
      emit_choice(out, split->type, sharding_words, COUNT_OF(sharding_words));
    if (split->type == SHARDING_MAXIMAL)
      text_printf(out, " device=%" PRId64, split->devices.count ? split->devices.at[0] : 0);
    if (split->is_shard_group)
      text_printf(out, " shard_%s %" PRId64, split->shard_group_type == SHARD_AS ? "as" : "like",
                  split->shard_group_id);
  }
  emit_sharding_metadata(out, split, split->named ? ", " : " ");
  text_add_char(out, '}');
}

static void read_sharding(scanner *in, void *value) {
  sharding *result = NEW(in->memory, sharding);
  *(const sharding **)value = result;
  if (!is_at_nested_braces(in)) {
    *result = scan_leaf_sharding(in);
    return;
  }
  VECTOR(sharding) leaves = {0};
  while (scan_item(in, "{}", leaves.count)) PUSH(in->memory, leaves, scan_leaf_sharding(in));
  result->type = SHARDING_TUPLE;
  SET_LIST(result->elements, leaves);
}

static void write_sharding(text *out, const void *value) {
  const sharding *split = *(const sharding *const *)value;
  if (split->type != SHARDING_TUPLE) {
    emit_leaf_sharding(out, split);
    return;
  }
  text_add_char(out, '{');
  for (size_t i = 0; i < split->elements.count; i++) {
    emit_separator(out, ", ", i);
    emit_leaf_sharding(out, &split->elements.at[i]);
  }
  text_add_char(out, '}');
}

const value_syntax sharding_syntax = {read_sharding, write_sharding, pointer_is_given};
