#include "stablehlo/export/export.h"

#include "stablehlo/export/flatbuffer.h"
#include "stablehlo/mlir/tree.h"

#include <inttypes.h>

/* The fields of each table, and their values. */
enum {
  EXPORT_TREE = 2,
  EXPORT_TYPES = 3,
  EXPORT_PLATFORMS = 9,
  EXPORT_DISABLED_CHECKS = 12,
  EXPORT_BYTECODE = 13,
  EXPORT_KEPT = 15,
  EXPORT_VJP = 17,
  EXPORT_DISTINCT_TYPES = 19,
  EXPORT_TYPE_INDICES = 22
};
enum { TREE_KIND, TREE_CHILDREN, TREE_KEYS };
enum { TREE_LEAF, TREE_NONE, TREE_TUPLE, TREE_LIST, TREE_DICTIONARY };
enum { TYPE_SIZES = 1, TYPE_ELEMENT };
enum { CHECK_KIND, CHECK_OF_PLATFORM = 0 };

enum { MAX_PLATFORMS_BYTES = 200, PATH_BYTES_PER_BYTE = 64 };

/* JAX's types, by number. A key is a row of words, and float0 is pred. */
static const struct {
  hlo_type type;
  int words;
} element_types[] = {{HLO_PRED, 0},       {HLO_S8, 0},         {HLO_S16, 0},
                     {HLO_S32, 0},        {HLO_S64, 0},        {HLO_U8, 0},
                     {HLO_U16, 0},        {HLO_U32, 0},        {HLO_U64, 0},
                     {HLO_F16, 0},        {HLO_F32, 0},        {HLO_F64, 0},
                     {HLO_C64, 0},        {HLO_C128, 0},       {HLO_BF16, 0},
                     {HLO_S4, 0},         {HLO_U4, 0},         {HLO_F8E4M3B11FNUZ, 0},
                     {HLO_F8E4M3FN, 0},   {HLO_F8E4M3FNUZ, 0}, {HLO_F8E5M2, 0},
                     {HLO_F8E5M2FNUZ, 0}, {HLO_PRED, 0},       {HLO_F8E4M3, 0},
                     {HLO_F8E3M4, 0},     {HLO_F8E8M0FNU, 0},  {HLO_F4E2M1FN, 0},
                     {HLO_U32, 2},        {HLO_U32, 4},        {HLO_U32, 4}};

bool looks_like_export(byte_string source) { return flat_has_root(source, EXPORT_BYTECODE + 1); }

static const char *platforms_of(flat_table table) {
  flat_vector names = flat_list(table, EXPORT_PLATFORMS, FLAT_REFERENCE);
  text list = {.memory = scratch()};
  for (size_t i = 0; i < names.count; i++) {
    byte_string name = flat_string_at(names, i);
    if (list.size + name.size > MAX_PLATFORMS_BYTES)
      fail(HLO_INVALID, "the export is damaged: its platforms, at byte %zu, are too long",
           names.at);
    if (i) text_add_char(&list, ',');
    text_append(&list, name.at, name.size);
  }
  return text_string(&list);
}

static bool runs_anywhere(flat_table table) {
  flat_vector checks = flat_list(table, EXPORT_DISABLED_CHECKS, FLAT_REFERENCE);
  for (size_t i = 0; i < checks.count; i++)
    if (flat_byte(flat_table_at(checks, i), CHECK_KIND) == CHECK_OF_PLATFORM) return true;
  return false;
}

/* JAX drops no argument of a function with symbolic sizes. */
static const hlo_shape *static_type(flat_table stored, size_t number) {
  enum { MOST_DIGITS = 18 };
  uint8_t element = flat_byte(stored, TYPE_ELEMENT);
  if (element >= COUNT_OF(element_types))
    fail(HLO_UNSUPPORTED, "argument %zu of the export has type %d, which is newer than dynhlo",
         number, element);
  hlo_shape type = {.type = element_types[element].type};
  flat_vector sizes = flat_list(stored, TYPE_SIZES, FLAT_REFERENCE);
  for (size_t d = 0; d < sizes.count; d++) {
    byte_string digits = flat_string_at(sizes, d);
    int64_t size = 0;
    for (size_t i = 0; i < digits.size; i++) {
      if (digits.at[i] < '0' || digits.at[i] > '9' || i == MOST_DIGITS)
        fail(HLO_INVALID, "argument %zu of the export is dropped, but its size is not a number",
             number);
      size = 10 * size + (digits.at[i] - '0');
    }
    shape_append(&type, size, false);
  }
  if (element_types[element].words) shape_append(&type, element_types[element].words, false);
  return shape_keep(scratch(), type);
}

/* Since 2026, arguments of one type share it. */
static void read_arguments(jax_export *export, flat_table table) {
  flat_vector indices = flat_list(table, EXPORT_TYPE_INDICES, sizeof(uint32_t));
  flat_vector types =
      flat_list(table, indices.count ? EXPORT_DISTINCT_TYPES : EXPORT_TYPES, FLAT_REFERENCE);
  flat_vector kept = flat_list(table, EXPORT_KEPT, sizeof(uint16_t));
  export->argument_count = indices.count ? indices.count : types.count;
  export->arguments = NEW_ARRAY(scratch(), export_argument, export->argument_count);
  for (size_t i = 0; i < export->argument_count; i++) {
    if (export->kept_count < kept.count && flat_number_at(kept, export->kept_count) == (uint16_t)i)
      export->kept_count++;
    else
      export->arguments[i].dropped_type =
          static_type(flat_table_at(types, indices.count ? flat_number_at(indices, i) : i), i);
  }
  if (export->kept_count != kept.count)
    fail(HLO_INVALID,
         "the export is damaged: its kept arguments, at byte %zu, are not among its %zu", kept.at,
         export->argument_count);
}

typedef struct tree_walk {
  jax_export *export;
  size_t leaves, work_left; /* Nodes may be shared, so a small file could hold a huge tree. */
} tree_walk;

static void spend(tree_walk *walk, size_t work, int depth) {
  if (work >= walk->work_left || depth > MLIR_MAX_NESTING)
    fail(HLO_LIMIT, "the tree of the export's arguments is too large or too deep");
  walk->work_left -= work + 1;
}

static const char *key_of(tree_walk *walk, flat_table node, size_t index) {
  byte_string key = flat_string_at(flat_list(node, TREE_KEYS, FLAT_REFERENCE), index);
  spend(walk, key.size, 0);
  return arena_string(scratch(), key.at, key.size);
}

static void walk_tree(tree_walk *walk, flat_table node, export_argument place, int depth) {
  spend(walk, place.path ? strlen(place.path) : 0, depth);
  uint8_t kind = flat_byte(node, TREE_KIND);
  if (kind == TREE_LEAF && walk->leaves < walk->export->argument_count) {
    export_argument *leaf = &walk->export->arguments[walk->leaves++];
    place.dropped_type = leaf->dropped_type;
    *leaf = place;
  }
  flat_vector children = flat_list(node, TREE_CHILDREN, FLAT_REFERENCE);
  for (size_t i = 0; i < children.count; i++) {
    export_argument child = place;
    child.path = !place.path || kind > TREE_DICTIONARY ? NULL
                 : kind == TREE_DICTIONARY
                     ? arena_printf(scratch(), "%s['%s']", place.path, key_of(walk, node, i))
                     : arena_printf(scratch(), "%s[%zu]", place.path, i);
    walk_tree(walk, flat_table_at(children, i), child, depth + 1);
  }
}

/* The tree is a pair: a tuple of arguments, and a dictionary of those that have keywords. */
static void find_paths(jax_export *export, flat_table table) {
  tree_walk walk = {export, .work_left = PATH_BYTES_PER_BYTE * table.file.size};
  flat_vector pair = flat_list(flat_child(table, EXPORT_TREE), TREE_CHILDREN, FLAT_REFERENCE);
  for (size_t half = 0; half < pair.count && half < 2; half++) {
    flat_table node = flat_table_at(pair, half);
    flat_vector roots = flat_list(node, TREE_CHILDREN, FLAT_REFERENCE);
    for (size_t i = 0; i < roots.count; i++)
      walk_tree(&walk, flat_table_at(roots, i),
                (export_argument){.root = walk.leaves,
                                  .keyword = half ? key_of(&walk, node, i) : NULL,
                                  .path = ""},
                0);
  }
}

jax_export export_read(byte_string source, int64_t vjp_order) {
  flat_table table = flat_root(source);
  for (int64_t order = 0; order < vjp_order; order++) {
    flat_table vjp = flat_child(table, EXPORT_VJP);
    if (vjp.at <= table.at)
      fail(HLO_INVALID,
           "the export has no VJP of order %" PRId64 "; write it with serialize(vjp_order=%" PRId64
           ")",
           vjp_order, vjp_order);
    table = vjp;
  }
  flat_vector bytes = flat_list(table, EXPORT_BYTECODE, 1);
  jax_export export = {.bytecode = {source.at + bytes.at, bytes.count},
                       .platforms = platforms_of(table),
                       .runs_anywhere = runs_anywhere(table),
                       .has_vjp = flat_child(table, EXPORT_VJP).at > table.at};
  if (!mlir_is_bytecode(export.bytecode))
    fail(HLO_INVALID, "the export is damaged: there is no MLIR bytecode at byte %zu", bytes.at);
  read_arguments(&export, table);
  if (export.kept_count < export.argument_count) find_paths(&export, table);
  return export;
}

int64_t cpu_position(const char *given, const jax_export *export) {
  const char *list = given ? given : export ? export->platforms : "cpu";
  bool is_single = !strchr(list, ',');
  const char *name = list;
  for (int64_t index = 0; *name; index++) {
    size_t size = strcspn(name, ",");
    if (size == strlen("cpu") && !memcmp(name, "cpu", size)) return is_single ? -1 : index;
    name += size + strspn(name + size, ", ");
  }
  if (!given && export->runs_anywhere) return is_single ? -1 : 0;
  fail(HLO_UNSUPPORTED,
       "the export is for `%s`, and not for the CPU; export it with \"cpu\" among its platforms",
       list);
}
