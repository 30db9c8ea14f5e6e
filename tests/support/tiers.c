#include "tests/support/tiers.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The first element that differs, or -1. */
static int64_t first_difference(const hlo_literal *a, const hlo_literal *b) {
  hlo_type type = type_real_of(a->shape.type);
  size_t size = type_size(type);
  int64_t parts = type == a->shape.type ? 1 : 2;
  for (int64_t i = 0; a->data && i < parts * shape_element_count(&a->shape); i++) {
    if (!memcmp((char *)a->data + (size_t)i * size, (char *)b->data + (size_t)i * size, size))
      continue;
    if (!type_is(type, KIND_FLOAT) || !isnan(scalar_load(type, a->data, i).f) ||
        !isnan(scalar_load(type, b->data, i).f))
      return i / parts;
  }
  return -1;
}

static const char *difference(const hlo_literal *a, const hlo_literal *b) {
  if (!shape_equal(&a->shape, &b->shape)) return "the shapes differ";
  for (size_t i = 0; i < a->shape.count; i++) {
    const char *inner = difference(a->elements[i], b->elements[i]);
    if (inner) return arena_printf(scratch(), "in part %zu, %s", i, inner);
  }
  int64_t at = a->shape.count ? -1 : first_difference(a, b);
  return at < 0 ? NULL : arena_printf(scratch(), "element %lld differs", (long long)at);
}

bool literals_identical(const hlo_literal *a, const hlo_literal *b) { return !difference(a, b); }

typedef struct mapping {
  char *start;
  size_t size;
} mapping;

static void unmap(void *object) { munmap(((mapping *)object)->start, ((mapping *)object)->size); }

hlo_literal *literal_guarded(const hlo_literal *literal, bool at_end) {
  if (shape_is_tuple(&literal->shape)) {
    hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, literal->shape.count);
    for (size_t i = 0; i < literal->shape.count; i++)
      elements[i] = literal_guarded(literal->elements[i], at_end);
    return literal_tuple(elements, literal->shape.count);
  }
  if (!literal->data) return (hlo_literal *)literal;
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  size_t size = (size_t)shape_element_count(&literal->shape) * type_size(literal->shape.type);
  size_t room = (size + page - 1) / page * page;
  mapping *pages = NEW(scratch(), mapping);
  pages->size = room + 2 * page;
  pages->start = mmap(NULL, pages->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages->start == MAP_FAILED) raise_error(error_out_of_memory());
  arena_defer(scratch(), unmap, pages);
  char *data = pages->start + page + (at_end ? room - size : 0);
  mprotect(pages->start + page, room, PROT_READ | PROT_WRITE);
  memcpy(data, literal->data, size);
  mprotect(pages->start + page, room, PROT_READ);
  return literal_wrap(&literal->shape, data, NULL, NULL);
}

typedef struct outcome {
  hlo_literal *result;
  const char *error;
  bool is_cut_short;
} outcome;

static outcome run_guarded(const hlo_module *module, const hlo_compile_options *options,
                           hlo_literal *const *arguments, const hlo_run_options *limits,
                           bool at_end) {
  size_t count = module->entry->parameter_count;
  hlo_literal **guarded = NEW_ARRAY(scratch(), hlo_literal *, count), *result = NULL;
  for (size_t i = 0; i < count; i++) guarded[i] = literal_guarded(arguments[i], at_end);
  hlo_executable *executable;
  hlo_error *error = hlo_compile(module, options, &executable);
  if (!error) error = hlo_run(executable, guarded, count, limits, &result);
  hlo_executable_release(executable);
  if (!error) return (outcome){.result = literal_adopt(result)};
  hlo_code code = hlo_error_code(error);
  arena_defer(scratch(), (void (*)(void *))hlo_error_free, error);
  return (outcome){NULL, hlo_error_message(error),
                   limits && (code == HLO_LIMIT || code == HLO_CANCELLED)};
}

const char *tiers_difference(const hlo_module *module, hlo_compile_options options,
                             hlo_literal *const *arguments, const hlo_run_options *limits) {
  static const char *const modes[] = {"always", "midway"};
  options.struct_size = sizeof options;
  options.codegen = "off";
  outcome want = run_guarded(module, &options, arguments, limits, true);
  for (size_t i = 0; !want.is_cut_short && i < COUNT_OF(modes); i++) {
    options.codegen = modes[i];
    outcome got = run_guarded(module, &options, arguments, limits, i == 0);
    const char *fault = NULL;
    if (got.result && want.result)
      fault = difference(got.result, want.result);
    else if (!got.is_cut_short && (!got.error || !want.error || strcmp(got.error, want.error) != 0))
      fault = got.error ? got.error : "the run did not fail";
    if (fault) return arena_printf(scratch(), "with codegen=%s, %s", modes[i], fault);
  }
  return NULL;
}
