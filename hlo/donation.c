#include "hlo/donation.h"

#include "hlo/annotations.h"
#include "hlo/base/map.h"
#include "hlo/base/trap.h"
#include "hlo/shared_module.h"

#include <inttypes.h>
#include <string.h>

enum { RESULT = -1 };

/* A parameter's number or RESULT, and then an index into its shape. */
typedef struct path {
  int64_t at[1 + MAX_TUPLE_DEPTH];
  size_t count;
} path;

static void add_path(map *set, int64_t root, int_list index) {
  if (index.count > MAX_TUPLE_DEPTH) return;
  path named = {{root}, 1};
  for (size_t i = 0; i < index.count; i++) named.at[named.count++] = index.at[i];
  *map_slot(set, named.at, named.count * sizeof *named.at) = set;
}

static bool has_path(const map *set, const path *wanted) {
  return set->count && map_get(set, wanted->at, wanted->count * sizeof *wanted->at);
}

typedef void leaf_visitor(void *context, const hlo_shape *leaf, const path *place);

static void visit_leaves(const hlo_shape *shape, path *place, leaf_visitor *visit, void *context) {
  if (!shape_is_tuple(shape)) visit(context, shape, place);
  for (size_t i = 0; i < shape->count; i++) {
    place->at[place->count++] = (int64_t)i;
    visit_leaves(shape->elements[i], place, visit, context);
    place->count--;
  }
}

typedef struct survey {
  arena *memory;
  map aliased, donors; /* Sets of paths. */
  map unmatched;       /* The set of the shapes of donated leaves that no alias names. */
  donations found;
} survey;

static survey survey_of(arena *memory, const module_annotations *notes) {
  survey s = {memory, .aliased.memory = scratch(), .donors.memory = scratch(),
              .unmatched.memory = scratch()};
  for (size_t i = 0; i < notes->aliases.count; i++) {
    const buffer_alias *alias = &notes->aliases.at[i];
    if (alias->source < 0) continue;
    add_path(&s.aliased, alias->source, alias->source_index);
    add_path(&s.aliased, RESULT, alias->output_index);
  }
  for (size_t i = 0; i < notes->donors.count; i++)
    add_path(&s.donors, notes->donors.at[i].source, notes->donors.at[i].source_index);
  return s;
}

static void **shape_slot(map *set, const hlo_shape *leaf) {
  int64_t key[1 + MAX_RANK] = {leaf->type};
  for (int d = 0; d < leaf->rank; d++) key[1 + d] = dim_is_dynamic(leaf, d) ? -1 : leaf->dims[d];
  return map_slot(set, key, (1 + (size_t)leaf->rank) * sizeof *key);
}

static void mark_parameter(void *context, const hlo_shape *leaf, const path *place) {
  survey *s = context;
  bool is_aliased = has_path(&s->aliased, place);
  bool is_donated = shape_is_array(leaf) && (is_aliased || has_path(&s->donors, place));
  if (is_donated && !is_aliased) *shape_slot(&s->unmatched, leaf) = s;
  s->found.parameters[place->at[0]] |= is_donated;
  PUSH(s->memory, s->found.donated, (marked_leaf){leaf, is_donated});
}

static void mark_result(void *context, const hlo_shape *leaf, const path *place) {
  survey *s = context;
  bool matches =
      has_path(&s->aliased, place) || (s->unmatched.count && *shape_slot(&s->unmatched, leaf));
  PUSH(s->memory, s->found.results, (marked_leaf){leaf, matches && shape_is_array(leaf)});
}

donations donations_of(arena *memory, const hlo_module *module) {
  const hlo_computation *entry = module->entry;
  survey s = survey_of(memory, annotations_of_module(module));
  s.found.parameters = NEW_ARRAY(memory, bool, entry->parameter_count);
  for (size_t i = 0; i < entry->parameter_count; i++)
    visit_leaves(entry->parameters[i]->shape, &(path){{(int64_t)i}, 1}, mark_parameter, &s);
  visit_leaves(entry->root->shape, &(path){{RESULT}, 1}, mark_result, &s);
  return s.found;
}

typedef struct donor_list {
  survey known;
  VECTOR(buffer_alias) donors;
} donor_list;

/* XLA refuses a donor that is named twice, or that has an alias too. */
static void add_donor(void *context, const hlo_shape *leaf, const path *place) {
  donor_list *list = context;
  survey *known = &list->known;
  if (!shape_is_array(leaf) || has_path(&known->aliased, place) || has_path(&known->donors, place))
    return;
  int_list index = int_list_copy(known->memory, place->at + 1, place->count - 1);
  add_path(&known->donors, place->at[0], index);
  PUSH(known->memory, list->donors, (buffer_alias){.source = place->at[0], .source_index = index});
}

hlo_module *module_donating(const hlo_module *module, int_list parameters) {
  hlo_module *made = module_sharing(module);
  arena *memory = &made->memory;
  module_annotations *notes = arena_copy(memory, annotations_of_module(module), 1, sizeof *notes);
  donor_list list = {.known = survey_of(memory, notes)};
  for (size_t i = 0; i < notes->donors.count; i++) PUSH(memory, list.donors, notes->donors.at[i]);
  for (size_t i = 0; i < parameters.count; i++) {
    int64_t number = parameters.at[i];
    if ((uint64_t)number >= module->entry->parameter_count)
      fail(HLO_INVALID, "%s has no parameter %" PRId64 " to donate", module->name, number);
    visit_leaves(module->entry->parameters[number]->shape, &(path){{number}, 1}, add_donor, &list);
  }
  notes->donors = (buffer_aliases){list.donors.at, list.donors.count};
  made->annotations = notes;
  if (module->as_read)
    module_hold(memory, made->as_read = module_donating(module->as_read, parameters));
  return made;
}
