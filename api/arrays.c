/* The public face of array files. */
#include "dynhlo/arrays.h"

#include "api/call.h"
#include "hlo/base/map.h"
#include "hlo/base/memory.h"
#include "hlo/text/hlo_text.h"
#include "hlo/turned.h"
#include "io/match.h"
#include "proto/proto.h"

#include <stdlib.h>
#include <string.h>

void hlo_arrays_free(hlo_arrays *arrays) {
  if (!arrays) return;
  arena_free(&arrays->memory);
  memory_free(arrays);
}

static void free_unless_taken(void *slot) { hlo_arrays_free(*(hlo_arrays **)slot); }

static const char *copy_string(arena *memory, const char *string) {
  return string ? arena_string(memory, string, strlen(string)) : NULL;
}

/* The result is the caller's. */
static hlo_arrays *keep_entries(array_list entries, const char *path) {
  hlo_arrays **unfinished = NEW(scratch(), hlo_arrays *);
  arena_defer(scratch(), free_unless_taken, unfinished);
  hlo_arrays *arrays = *unfinished = memory_allocate(sizeof *arrays);
  *arrays = (hlo_arrays){0};
  arrays->path = copy_string(&arrays->memory, path);
  for (size_t i = 0; i < entries.count; i++) {
    named_array entry = entries.at[i];
    entry.name = copy_string(&arrays->memory, entry.name);
    entry.refusal = copy_string(&arrays->memory, entry.refusal);
    if (entry.value) literal_hold(&arrays->memory, entry.value);
    array_list *list = entry.value ? &arrays->entries : &arrays->skipped;
    PUSH(&arrays->memory, *list, entry);
  }
  *unfinished = NULL;
  return arrays;
}

static void check_names_differ(array_list entries) {
  map seen = {.memory = scratch()};
  for (size_t i = 0; i < entries.count; i++) {
    const char *name = entries.at[i].name;
    if (!name) continue;
    void **slot = map_slot(&seen, name, strlen(name));
    if (*slot) fail(HLO_INVALID, "two entries are named %s", name);
    *slot = &entries.at[i];
  }
}

static int by_position(const void *a, const void *b) {
  int64_t first = position_in_name(((const named_array *)a)->name);
  int64_t second = position_in_name(((const named_array *)b)->name);
  return (first > second) - (first < second);
}

static array_list numbered_first(array_list entries) {
  array_list ordered = {0};
  for (size_t i = 0; i < entries.count; i++)
    if (position_in_name(entries.at[i].name) >= 0) PUSH(scratch(), ordered, entries.at[i]);
  if (ordered.count) qsort(ordered.at, ordered.count, sizeof *ordered.at, by_position);
  for (size_t i = 0; i < entries.count; i++)
    if (position_in_name(entries.at[i].name) < 0) PUSH(scratch(), ordered, entries.at[i]);
  return ordered;
}

static array_list list_of(hlo_literal *const *values, const char *const *names, size_t count) {
  array_list entries = {0};
  if (count) REQUIRE_ARGUMENT(values);
  for (size_t i = 0; i < count; i++) {
    if (!values[i]) fail(HLO_INVALID, "value %zu is NULL", i);
    PUSH(scratch(), entries,
         (named_array){.name = names ? names[i] : NULL, .value = literal_in_order(values[i])});
  }
  return entries;
}

static array_list read_proto(byte_string source) {
  proto_parts parts = proto_split(source);
  if (parts.literal.at) return list_of((hlo_literal *[]){proto_read_literal(source)}, NULL, 1);
  if (!parts.is_snapshot) fail(HLO_INVALID, "the proto holds a module, but no arguments");
  hlo_literal *arguments = proto_read_arguments(&parts);
  return list_of(arguments->elements, NULL, arguments->shape.count);
}

static array_list read_entries(const char *path, const hlo_literal *contents) {
  byte_string source = file_bytes(contents);
  if (looks_like_npz(source)) return npz_read(contents);
  if (looks_like_safetensors(source)) return safetensors_read(contents);
  if (looks_like_npy(source))
    return (array_list){
        arena_copy(scratch(), (named_array[]){npy_read(contents)}, 1, sizeof(named_array)), 1, 1};
  /* A snapshot with neither a module nor arguments is an empty file. */
  if (looks_like_proto(source) || (!source.size && has_extension(path, ".pb")))
    return read_proto(source);
  if (!source.size) fail(HLO_INVALID, "the file is empty");
  if (has_extension(path, ".npy") || has_extension(path, ".npz") ||
      has_extension(path, ".safetensors") || has_extension(path, ".pb") ||
      memchr(source.at, 0, source.size))
    fail(HLO_INVALID, "the file is not npy, npz, safetensors, a proto or a literal in HLO syntax");
  return list_of((hlo_literal *[]){parse_literal(source, NULL)}, NULL, 1);
}

static hlo_arrays *load_arrays(const char *path, const hlo_arrays_options *given) {
  hlo_arrays_options options;
  options_read(&options, sizeof options, given);
  REQUIRE_ARGUMENT(path);
  memory_limit_this_call(options.memory_limit);
  bool maps = options.map && !options.copy;
  const hlo_literal *contents = (maps ? file_map : file_read)(path, MAX_ELEMENTS);
  array_list entries = read_entries(path, contents);
  check_names_differ(entries);
  for (const named_array *entry = entries.at; entry && entry < entries.at + entries.count; entry++)
    if (entry->refusal && (!options.skip_unsupported || position_in_name(entry->name) >= 0))
      fail(HLO_UNSUPPORTED, "%s", entry->refusal);
  return keep_entries(numbered_first(entries), path);
}

static hlo_error *try_load(const char *path, const hlo_arrays_options *options,
                           hlo_arrays **arrays) {
  RETURN_THROUGH(arrays, load_arrays(path, options));
}

hlo_error *hlo_arrays_load(const char *path, const hlo_arrays_options *options,
                           hlo_arrays **arrays) {
  return error_about(path, try_load(path, options, arrays));
}

hlo_error *hlo_arrays_new(hlo_literal *const *values, const char *const *names, size_t count,
                          hlo_arrays **arrays) {
  RETURN_THROUGH(arrays, keep_entries(list_of(values, names, count), NULL));
}

size_t hlo_arrays_count(const hlo_arrays *arrays) { return arrays ? arrays->entries.count : 0; }

const char *hlo_arrays_name(const hlo_arrays *arrays, size_t index) {
  return index < hlo_arrays_count(arrays) ? arrays->entries.at[index].name : NULL;
}

hlo_literal *hlo_arrays_value(const hlo_arrays *arrays, size_t index) {
  return index < hlo_arrays_count(arrays) ? arrays->entries.at[index].value : NULL;
}

static void match_lists(hlo_arrays *const *lists, size_t list_count, const hlo_module *module,
                        const hlo_match_options *given, hlo_literal **arguments, size_t count) {
  hlo_match_options options;
  options_read(&options, sizeof options, given);
  REQUIRE_ARGUMENT(module);
  if (count) REQUIRE_ARGUMENT(arguments);
  if (list_count) REQUIRE_ARGUMENT(lists);
  for (size_t i = 0; i < list_count; i++) REQUIRE_ARGUMENT(lists[i]);
  if (count != module->entry->parameter_count)
    fail(HLO_INVALID, "%s has %zu parameters, but `arguments` has %zu slots", module->name,
         module->entry->parameter_count, count);
  hlo_literal **found = NEW_ARRAY(scratch(), hlo_literal *, count);
  for (size_t i = 0; i < count; i++) found[i] = arguments[i];
  match_arguments(lists, list_count, module, options.cast, found);
  for (size_t i = 0; i < count; i++)
    if (!arguments[i]) arguments[i] = hlo_literal_retain(found[i]);
}

hlo_error *hlo_arrays_match(hlo_arrays *const *lists, size_t list_count, const hlo_module *module,
                            const hlo_match_options *options, hlo_literal **arguments,
                            size_t argument_count) {
  trap attempt;
  TRY (attempt) match_lists(lists, list_count, module, options, arguments, argument_count);
  return trap_end(&attempt);
}

static void add_leaves(array_list *leaves, const hlo_literal *value) {
  if (shape_is_array(&value->shape))
    PUSH(scratch(), *leaves, (named_array){.value = (hlo_literal *)value});
  for (size_t i = 0; i < value->shape.count; i++) add_leaves(leaves, value->elements[i]);
}

static array_list named_leaves(const hlo_literal *value, const char *const *names, size_t count) {
  array_list leaves = {0};
  add_leaves(&leaves, value);
  if (names && count != leaves.count)
    fail(HLO_INVALID, "there are %zu names for %zu arrays", count, leaves.count);
  for (size_t i = 0; i < leaves.count; i++) {
    if (names) REQUIRE_ARGUMENT(names[i]);
    leaves.at[i].name = names ? names[i] : arena_printf(scratch(), "arr_%zu", i);
  }
  check_names_differ(leaves);
  return leaves;
}

static void save_npy(const char *path, array_list leaves) {
  if (leaves.count != 1)
    fail(HLO_INVALID, "an npy file holds one array, but there are %zu; use .npz", leaves.count);
  const hlo_literal *array = leaves.at[0].value;
  file_write(path, (byte_string[]){npy_header(array), array_bytes(array)}, 2);
}

static void save_text(const char *path, const hlo_literal *value) {
  text out = {.memory = scratch()};
  print_literal(&out, value);
  text_add_char(&out, '\n');
  file_write(path, &(byte_string){out.at, out.size}, 1);
}

static void save_value(const hlo_literal *value, const char *const *names, size_t name_count,
                       const char *path) {
  REQUIRE_ARGUMENT(value);
  REQUIRE_ARGUMENT(path);
  value = literal_in_order(value);
  if (has_extension(path, ".pb"))
    file_write(path, (byte_string[]){proto_write_literal(value)}, 1);
  else if (has_extension(path, ".txt") || has_extension(path, ""))
    save_text(path, value);
  else if (has_extension(path, ".npy"))
    save_npy(path, named_leaves(value, NULL, 0));
  else if (has_extension(path, ".npz"))
    npz_write(path, named_leaves(value, names, name_count));
  else if (has_extension(path, ".safetensors"))
    safetensors_write(path, named_leaves(value, names, name_count));
  else
    fail(HLO_INVALID, "the extension must be .npy, .npz, .safetensors, .pb or .txt");
}

hlo_error *hlo_literal_save(const hlo_literal *value, const char *const *names, size_t name_count,
                            const char *path) {
  trap attempt;
  TRY (attempt) save_value(value, names, name_count, path);
  return error_about(path, trap_end(&attempt));
}
