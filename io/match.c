#include "io/match.h"

#include "hlo/base/map.h"
#include "hlo/stored_array.h"

#include <stdlib.h>
#include <string.h>

typedef struct listed_array {
  const struct hlo_arrays *list;
  const named_array *entry;
} listed_array;

typedef struct matcher {
  const hlo_computation *entry;
  bool cast;
  hlo_literal **arguments;
  const char **labels;
  const char **named_by; /* For each parameter, the entry that was matched to it by name. */
  /* From plain paths to parameters: whole ones, and those that lack their first part. */
  map whole_paths, inner_paths;
  VECTOR(listed_array) unnamed;
  size_t unnamed_used;
} matcher;

static const char digits[] = "0123456789";

/* Stands for a path that several parameters have. */
static const hlo_op ambiguous;

int64_t position_in_name(const char *name) {
  if (!name) return -1;
  if (strncmp(name, "arr_", 4) == 0) name += 4;
  size_t length = strspn(name, digits);
  return length && length < 18 && !name[length] ? strtoll(name, NULL, 10) : -1;
}

/* params['a'][0], params.a.0 and params/a/0 all give "params.a.0". */
static const char *plain_path(const char *name, size_t length) {
  text path = {.memory = scratch()};
  bool is_between = false;
  for (size_t i = 0; i < length; i++) {
    bool is_punctuation = strchr("[]'\"\\./", name[i]);
    if (!is_punctuation && is_between && path.size) text_add_char(&path, '.');
    if (!is_punctuation) text_add_char(&path, name[i]);
    is_between = is_punctuation;
  }
  return text_string(&path);
}

static void add_path(map *paths, const char *path, const hlo_op *parameter) {
  void **slot = map_slot(paths, path, strlen(path));
  *slot = (void *)(*slot && *slot != parameter ? &ambiguous : parameter);
}

static void add_paths(matcher *match, const hlo_op *parameter) {
  const char *name = parameter->name, *suffix = strrchr(name, '.');
  add_path(&match->whole_paths, plain_path(name, strlen(name)), parameter);
  if (suffix && !suffix[1 + strspn(suffix + 1, digits)]) /* XLA made the name unique. */
    add_path(&match->inner_paths, plain_path(name, (size_t)(suffix - name)), parameter);
  if (!parameter->source || !parameter->source->name) return;
  const char *path = plain_path(parameter->source->name, strlen(parameter->source->name));
  add_path(&match->whole_paths, path, parameter);
  if (strchr(path, '.')) add_path(&match->inner_paths, strchr(path, '.') + 1, parameter);
}

static const char *parameter_label(const matcher *match, const hlo_op *parameter) {
  return match->labels[parameter->parameter_number];
}

static const char *array_label(listed_array array) {
  const char *path = array.list->path, *name = array.entry->name;
  if (path && name) return arena_printf(scratch(), "%s in %s", name, path);
  return path ? path : name ? name : "the value";
}

static const hlo_op *parameter_named(const matcher *match, listed_array array) {
  const char *path = plain_path(array.entry->name, strlen(array.entry->name));
  const hlo_op *found = map_get(&match->whole_paths, path, strlen(path));
  if (!found) found = map_get(&match->inner_paths, path, strlen(path));
  if (found == &ambiguous)
    fail(HLO_INVALID, "%s could be for several parameters; give it the whole name of one",
         array_label(array));
  return found;
}

/* Differences other than of element type are left for the run to report. */
static hlo_literal *fit_type(const matcher *match, const hlo_op *parameter, listed_array array,
                             hlo_literal *value, const hlo_shape *wanted) {
  if (shape_is_tuple(&value->shape) && shape_is_tuple(wanted) &&
      value->shape.count == wanted->count) {
    hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, wanted->count);
    for (size_t i = 0; i < wanted->count; i++)
      elements[i] = fit_type(match, parameter, array, value->elements[i], wanted->elements[i]);
    return literal_tuple(elements, wanted->count);
  }
  if (!shape_is_array(&value->shape) || !shape_is_array(wanted)) return value;
  if (value->shape.type == wanted->type) return value;
  if (array.entry->is_untyped) {
    if (type_size(wanted->type) != 1)
      fail(HLO_INVALID,
           "%s has one-byte elements of a type that numpy does not record, but the "
           "parameter %s is %s",
           array_label(array), parameter_label(match, parameter), shape_string(parameter->shape));
    hlo_shape typed = value->shape;
    typed.type = wanted->type;
    return array_from_stored(literal_alias(value, &typed, value->data), (int_list){0});
  }
  if (!match->cast)
    fail(HLO_INVALID,
         "%s is %s, but the parameter %s is %s; pass --cast (in the API, set `cast`) "
         "to convert it",
         array_label(array), shape_string(&array.entry->value->shape),
         parameter_label(match, parameter), shape_string(parameter->shape));
  return literal_convert(value, wanted->type);
}

static bool has_real_name(const named_array *entry) {
  return entry->name && position_in_name(entry->name) < 0;
}

static void give_by_name(matcher *match, const hlo_op *parameter, listed_array array) {
  size_t number = (size_t)parameter->parameter_number;
  if (match->named_by[number])
    fail(HLO_INVALID, "both %s and %s are for the parameter %s", match->named_by[number],
         array_label(array), parameter_label(match, parameter));
  match->named_by[number] = array_label(array);
  if (!match->arguments[number])
    match->arguments[number] =
        fit_type(match, parameter, array, array.entry->value, parameter->shape);
}

typedef VECTOR(const char *) name_list;

static const char *names_text(name_list names) {
  enum { MOST_LISTED = 20 };
  text out = {.memory = scratch()};
  for (size_t i = 0; i < names.count && i < MOST_LISTED; i++)
    text_printf(&out, "%s%s", i ? ", " : "", names.at[i]);
  if (names.count > MOST_LISTED) text_printf(&out, " and %zu more", names.count - MOST_LISTED);
  return names.count ? text_string(&out) : "none";
}

static _Noreturn void fail_unmatched(const matcher *match, const char *path, name_list entries) {
  name_list parameters = {0};
  for (size_t i = 0; i < match->entry->parameter_count; i++)
    PUSH(scratch(), parameters, parameter_label(match, match->entry->parameters[i]));
  fail(HLO_INVALID,
       "no entry of %s is named after a parameter. Its names are %s; the parameters are %s. Rename "
       "the entries, or call them arr_0, arr_1... in the parameters' order",
       path ? path : "the list", names_text(entries), names_text(parameters));
}

static void match_names(matcher *match, const struct hlo_arrays *list) {
  name_list unmatched = {0};
  bool has_match = false;
  for (size_t i = 0; i < list->skipped.count; i++) {
    const named_array *skipped = &list->skipped.at[i];
    if (parameter_named(match, (listed_array){list, skipped}))
      fail(HLO_UNSUPPORTED, "%s: %s", list->path, skipped->refusal);
  }
  for (size_t i = 0; i < list->entries.count; i++) {
    listed_array array = {list, &list->entries.at[i]};
    if (!has_real_name(array.entry)) {
      PUSH(scratch(), match->unnamed, array);
      continue;
    }
    const hlo_op *parameter = parameter_named(match, array);
    if (parameter)
      give_by_name(match, parameter, array);
    else
      PUSH(scratch(), unmatched, array.entry->name);
    has_match |= parameter != NULL;
  }
  if (unmatched.count && !has_match) fail_unmatched(match, list->path, unmatched);
}

/* NULL if the values run out. */
static hlo_literal *take_unnamed(matcher *match, const hlo_op *parameter, const hlo_shape *wanted) {
  const listed_array *next =
      match->unnamed_used < match->unnamed.count ? &match->unnamed.at[match->unnamed_used] : NULL;
  hlo_type given = next ? next->entry->value->shape.type : HLO_NO_TYPE;
  if (wanted->type == HLO_TOKEN && given != HLO_TOKEN) return literal_new(wanted);
  if (shape_is_tuple(wanted) && given != HLO_TUPLE) {
    hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, wanted->count);
    for (size_t i = 0; i < wanted->count; i++) {
      elements[i] = take_unnamed(match, parameter, wanted->elements[i]);
      if (!elements[i] && next)
        fail(HLO_INVALID, "there are too few arrays for the parameter %s, which is %s",
             parameter_label(match, parameter), shape_string(parameter->shape));
      if (!elements[i]) return NULL;
    }
    return literal_tuple(elements, wanted->count);
  }
  if (!next) return NULL;
  match->unnamed_used++;
  return fit_type(match, parameter, *next, next->entry->value, wanted);
}

void match_arguments(struct hlo_arrays *const *lists, size_t list_count, const hlo_module *module,
                     bool cast, hlo_literal **arguments) {
  const hlo_computation *entry = module->entry;
  size_t count = entry->parameter_count;
  matcher match = {.entry = entry,
                   .cast = cast,
                   .arguments = arguments,
                   .labels = NEW_ARRAY(scratch(), const char *, count),
                   .named_by = NEW_ARRAY(scratch(), const char *, count),
                   .whole_paths = {.memory = scratch()},
                   .inner_paths = {.memory = scratch()}};
  raise_if(hlo_computation_parameter_names(entry, match.labels));
  for (size_t i = 0; i < count; i++) add_paths(&match, entry->parameters[i]);
  for (size_t i = 0; i < list_count; i++) match_names(&match, lists[i]);
  for (size_t i = 0; i < count; i++)
    if (!arguments[i])
      arguments[i] = take_unnamed(&match, entry->parameters[i], entry->parameters[i]->shape);
  if (match.unnamed_used < match.unnamed.count)
    fail(HLO_INVALID, "%s takes %zu argument%s, but was given %zu", module->name, count,
         count == 1 ? "" : "s", count + match.unnamed.count - match.unnamed_used);
}
