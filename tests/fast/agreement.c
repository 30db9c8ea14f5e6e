#include "tests/fast/agreement.h"

#include "dynhlo/resident.h"
#include "hlo/donation.h"
#include "hlo/turned.h"
#include "tests/fast/random_program.h"

#include <stdio.h>
#include <string.h>

void run_in_trap(void (*body)(uint64_t *seed)) {
  uint64_t seed = 1;
  trap attempt;
  TRY (attempt) body(&seed);
  OK(trap_end(&attempt));
}

static void note_kind(void *kinds, const char *kind, const hlo_op *const *ops, size_t op_count,
                      uint64_t calls, double seconds) {
  (void)ops, (void)op_count, (void)calls, (void)seconds;
  fprintf(kinds, "%s ", kind);
}

static void compare_engines(uint64_t *seed, const hlo_module *module, const char *source, int runs,
                            FILE *kinds) {
  hlo_executable *fast;
  OK(hlo_compile(module, &(hlo_compile_options){sizeof(hlo_compile_options), .threads = 3}, &fast));
  size_t count = module->entry->parameter_count;
  hlo_literal **arguments = NEW_ARRAY(scratch(), hlo_literal *, count), *got, *want;
  hlo_run_options options = {sizeof options, .context = kinds, .profile = kinds ? note_kind : NULL};
  for (int run = 0; run < runs; run++) {
    for (size_t i = 0; i < count; i++)
      arguments[i] = random_argument(seed, module->entry->parameters[i]->shape);
    hlo_error *ours = hlo_run(fast, arguments, count, &options, &got);
    hlo_error *theirs = run_on(HLO_ENGINE_REFERENCE, module, arguments, count, &want);
    if (ours ? !theirs : theirs || !literals_close(got, want, 0)) {
      fprintf(stderr, "%s\n", source);
      cr_assert_fail("the engines differ on run %d: %s", run,
                     ours || theirs ? hlo_error_message(ours ? ours : theirs) : "in their results");
    }
    hlo_error_free(ours);
    hlo_error_free(theirs);
    hlo_literal_release(got);
    hlo_literal_release(want);
  }
  hlo_executable_release(fast);
}

static hlo_literal *copy_of(const hlo_literal *value) {
  if (!shape_is_array(&value->shape)) return literal_with_elements(value, copy_of);
  hlo_literal *copy = literal_new(&value->shape);
  memcpy(copy->data, hlo_literal_data(value), shape_byte_size(&value->shape));
  return copy;
}

/* The caller has the only reference to it. */
static hlo_literal *sole_copy(const hlo_literal *value) {
  arena_mark mark = arena_position(scratch());
  hlo_literal *copy = hlo_literal_retain(copy_of(value));
  arena_rewind(scratch(), mark);
  return copy;
}

/* The last of a result's elements, or the result, if that fits the parameter; or NULL. */
static hlo_literal *fitting_part(hlo_literal *result, const hlo_shape *parameter) {
  for (size_t i = result->shape.count + 1; i-- > 0;) {
    hlo_literal *part = i ? result->elements[i - 1] : result;
    bool fits = shape_is_array(parameter) && shape_within(&part->shape, parameter);
    for (int d = 0; fits && d < parameter->rank; d++)
      fits = dim_is_dynamic(parameter, d) || part->shape.dims[d] == parameter->dims[d];
    if (fits) return part;
  }
  return NULL;
}

/* Donates every argument, and gives each run what it can of the one before. */
static void compare_donating(uint64_t *seed, const hlo_module *module, const char *source) {
  enum { RUNS = 3 };
  size_t count = module->entry->parameter_count;
  int64_t *numbers = NEW_ARRAY(scratch(), int64_t, count);
  for (size_t i = 0; i < count; i++) numbers[i] = (int64_t)i;
  hlo_executable *fast;
  OK(hlo_compile(module_donating(module, (int_list){numbers, count}), NULL, &fast));
  OK(verify_plan(fast));
  hlo_literal **given = NEW_ARRAY(scratch(), hlo_literal *, count),
              **kept = NEW_ARRAY(scratch(), hlo_literal *, count), *got = NULL, *want;
  for (int run = 0; run < RUNS; run++) {
    for (size_t i = 0; i < count; i++) {
      const hlo_shape *shape = module->entry->parameters[i]->shape;
      hlo_literal *part = got ? fitting_part(got, shape) : NULL;
      kept[i] = part ? copy_of(part) : random_argument(seed, shape);
      given[i] = part ? hlo_literal_retain(part) : sole_copy(kept[i]);
    }
    hlo_literal_release(got);
    hlo_error *ours = hlo_run_donating(fast, given, count, NULL, &got);
    hlo_error *theirs = run_on(HLO_ENGINE_REFERENCE, module, kept, count, &want);
    arena_mark mark = arena_position(scratch());
    if (ours ? !theirs : theirs || !literals_close(literal_in_order(got), want, 0))
      cr_assert_fail("donating changes run %d of\n%.3000s", run, source);
    arena_rewind(scratch(), mark);
    for (size_t i = 0; i < count; i++) hlo_literal_release(given[i]);
    hlo_error_free(ours);
    hlo_error_free(theirs);
    hlo_literal_release(want);
  }
  hlo_literal_release(got);
  hlo_executable_release(fast);
}

const char *expect_agreement(uint64_t *seed, const char *source, int runs) {
  enum { ROOM = 1 << 16 };
  char *kinds = arena_allocate(scratch(), ROOM, 1);
  FILE *stream = fmemopen(kinds, ROOM - 1, "w");
  hlo_module *module = module_of(source);
  compare_engines(seed, module, source, runs, stream);
  uint64_t own_seed = *seed;
  compare_donating(&own_seed, module, source);
  hlo_module_release(module);
  fclose(stream);
  return kinds;
}

/* NULL if the processor lacks the instruction set. */
static hlo_literal *run_with(const hlo_module *module, const char *isa, int threads,
                             hlo_literal *const *arguments, const hlo_run_options *options) {
  hlo_executable *fast;
  hlo_compile_options wanted = {sizeof wanted, .threads = threads, .isa = isa};
  hlo_error *lack = hlo_compile(module, &wanted, &fast);
  if (!strcmp(isa, "portable")) OK(lack);
  hlo_error_free(lack);
  if (lack) return NULL;
  hlo_literal *result;
  OK(verify_plan(fast));
  OK(hlo_run(fast, arguments, module->entry->parameter_count, options, &result));
  hlo_executable_release(fast);
  return result;
}

const char *expect_close_everywhere(const char *source, hlo_literal *const *arguments,
                                    double tolerance, uint64_t *peak_bytes) {
  enum { ROOM = 1 << 12 };
  char *kinds = arena_allocate(scratch(), ROOM, 1);
  FILE *stream = fmemopen(kinds, ROOM - 1, "w");
  hlo_module *module = module_of(source);
  hlo_literal *want;
  OK(run_on(HLO_ENGINE_REFERENCE, module, arguments, module->entry->parameter_count, &want));
  hlo_run_options options = {sizeof options, .peak_bytes = peak_bytes, .context = stream,
                             .profile = note_kind};
  for (const char *const *isa = ARGS("portable", "avx2", "avx512"); *isa; isa++) {
    hlo_literal *alone = run_with(module, *isa, 1, arguments, &options);
    if (!alone) continue;
    hlo_literal *shared = run_with(module, *isa, 3, arguments, NULL);
    cr_assert(literals_close(alone, want, tolerance), "on %s: %s", *isa, source);
    cr_assert(literals_close(shared, alone, 0), "threads matter on %s: %s", *isa, source);
    hlo_literal_release(alone);
    hlo_literal_release(shared);
    options.profile = NULL;
  }
  for (size_t i = 0; i < module->entry->parameter_count; i++) hlo_literal_release(arguments[i]);
  hlo_literal_release(want);
  hlo_module_release(module);
  fclose(stream);
  return kinds;
}

static bool try_change(uint64_t *seed, const char *source, const char *at, size_t length,
                       const char *replacement) {
  enum { RUNS = 3 };
  arena_mark mark = arena_position(scratch());
  const char *changed = FORMAT("%.*s%s%s", (int)(at - source), source, replacement, at + length);
  hlo_module *module;
  hlo_error_free(hlo_module_read(changed, strlen(changed), NULL, &module));
  bool is_valid = module;
  if (is_valid) compare_engines(seed, module, changed, RUNS, NULL);
  hlo_module_release(module);
  arena_rewind(scratch(), mark);
  return is_valid;
}

void expect_near_misses_agree(uint64_t *seed, const char *source, const char *kept) {
  static const char *const changes[][2] = {{"0", "1"},
                                           {"1", "0"},
                                           {"1", "2"},
                                           {"2", "1"},
                                           {"3", "2"},
                                           {"4", "3"},
                                           {"7", "6"},
                                           {"constant(", "constant(-"},
                                           {"=LT", "=GT"},
                                           {"=GT", "=LT"},
                                           {"=EQ", "=NE"},
                                           {"=NE", "=EQ"},
                                           {"=NE", "=NE, type=TOTALORDER"},
                                           {"=EQ", "=EQ, type=TOTALORDER"},
                                           {", type=TOTALORDER", ""},
                                           {" or(", " and("},
                                           {" add(", " subtract("},
                                           {" subtract(", " add("},
                                           {"zero)", "one)"},
                                           {"one)", "zero)"},
                                           {"false", "true"},
                                           {"1_-1", "-1_1"},
                                           {"1_0", "0_1"}};
  const char *spared = kept ? strstr(source, kept) : NULL;
  int valid = 0;
  for (size_t i = 0; i < COUNT_OF(changes); i++)
    for (const char *at = source; (at = strstr(at, changes[i][0])); at++)
      if (!spared || at < spared - 1 || at >= spared + strlen(kept))
        valid += try_change(seed, source, at, strlen(changes[i][0]), changes[i][1]);
  cr_expect_geq(valid, 5);
}
