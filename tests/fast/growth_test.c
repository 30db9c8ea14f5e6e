/* Loops that lengthen and shorten an array. */
#include "hlo/base/integers.h"
#include "hlo/base/memory.h"
#include "hlo/base/text.h"
#include "interp/fast/fast.h"
#include "tests/fast/agreement.h"

#include <string.h>

typedef enum change {
  DROP_FIRST,
  DROP_LAST,
  DROP_SOME_FIRST,
  PUSH_LAST,
  PUSH_FIRST,
  PUSH_TRANSPOSED,
  PUSH_FLATTENED,
  ROTATE,
  PAD_ENDS,
  ADD_ZEROS,
  UPDATE,
  BRANCH,
  INNER_LOOP,
  CHANGE_COUNT
} change;

/* Writes functions of (i, total, y), where y is s32[3,2] with a third dimension at `axis`. */
typedef struct writer {
  uint64_t *seed;
  int axis, bound, names;
  text module;
} writer;

/* Three items, with `own` in the axis's place. */
static const char *along(const writer *w, const char *own, const char *first, const char *second,
                         const char *separator) {
  return FORMAT("%s%s%s%s%s", w->axis == 0 ? own : first, separator,
                w->axis == 1 ? own : (w->axis ? second : first), separator,
                w->axis == 2 ? own : second);
}

static const char *array_shape(const writer *w) {
  return FORMAT("s32[%s]", along(w, FORMAT("<=%d", w->bound), "3", "2", ","));
}

static const char *slice_of(const writer *w, int start, int limit) {
  return FORMAT("slice={%s}", along(w, FORMAT("[%d:%d]", start, limit), "[0:3]", "[0:2]", ","));
}

/* In `format`, {0} is the array so far and {1} a new name, which each other name starts with. */
static const char *add_ops(writer *w, text *out, const char *array, const char *format,
                           const char *extra) {
  const char *words[] = {array,
                         FORMAT("v%d", w->names++),
                         FORMAT("dimensions={%d}", w->axis),
                         slice_of(w, 0, w->bound),
                         slice_of(w, 0, 1),
                         slice_of(w, 1, w->bound),
                         extra,
                         along(w, "1", "3", "2", ",")};
  text_add(out, message_of_words(format, words, COUNT_OF(words)));
  return words[1];
}

static const char *add_function(writer *w, const change *changes, int count, int depth);

static const char *add_random_function(writer *w, int depth) {
  change changes[4];
  int count = (int)random_between(w->seed, !depth, 4 - depth);
  for (int i = 0; i < count; i++)
    changes[i] = (change)random_between(w->seed, 0, (depth < 2 ? CHANGE_COUNT : BRANCH) - 1);
  return add_function(w, changes, count, depth);
}

static const char *add_change(writer *w, text *out, const char *y, change kind, int depth) {
  const char *format = "", *extra = "";
  switch (kind) {
  case DROP_FIRST:
    format = "{1}s = slice({0}), {5}  {1}n = get-dimension-size({1}s), {2}"
             "  {1}p = pad({1}s, zero), padding={6}  {1} = set-dimension-size({1}p, {1}n), {2}\n";
    extra = along(w, "0_1", "0_0", "0_0", "x");
    break;
  case DROP_LAST:
    format = "{1}n = get-dimension-size({0}), {2}  {1}m = subtract({1}n, one)"
             "  {1} = set-dimension-size({0}, {1}m), {2}\n";
    break;
  case DROP_SOME_FIRST:
    format = "{1}n = get-dimension-size({0}), {2}  {1}m = subtract({1}n, some)"
             "  {1}r = reverse({0}), {2}  {1}c = set-dimension-size({1}r, {1}m), {2}"
             "  {1} = reverse({1}c), {2}\n";
    break;
  case PUSH_LAST: format = "{1}c = concatenate({0}, row), {2}  {1} = slice({1}c), {3}\n"; break;
  case PUSH_FIRST: format = "{1}c = concatenate(row, {0}), {2}  {1} = slice({1}c), {3}\n"; break;
  case PUSH_TRANSPOSED:
    format =
        "{1}t = transpose({0}), dimensions={ 2,1,0 }  {1}r = transpose(row), dimensions={ 2,1,0 }"
        "  {1}c = concatenate({1}t, {1}r), {6}  {1}b = transpose({1}c), dimensions={ 2,1,0 }"
        "  {1} = slice({1}b), {3}\n";
    extra = FORMAT("dimensions={%d}", 2 - w->axis);
    break;
  case PUSH_FLATTENED:
    if (w->axis) return add_change(w, out, y, PUSH_LAST, depth);
    format = FORMAT("{1}f = s32[<=%d] reshape({0})  {1}r = s32[6] reshape(row)"
                    "  {1}c = concatenate({1}f, {1}r), {2}  {1}b = s32[<=%d,3,2] reshape({1}c)"
                    "  {1} = slice({1}b), {3}\n",
                    6 * w->bound, w->bound + 1);
    break;
  case ROTATE:
    format = "{1}a = slice({0}), {4}  {1}b = slice({0}), {5}  {1} = concatenate({1}b, {1}a), {2}\n";
    break;
  case PAD_ENDS:
    format = "{1}p = pad({0}, i), padding={6}  {1} = slice({1}p), {3}\n";
    extra = along(w, "1_2", "0_0", "0_0", "x");
    break;
  case ADD_ZEROS:
    format = "{1}n = get-dimension-size({0}), {2}  {1}m = add({1}n, some)"
             "  {1}l = minimum({1}m, most)  {1} = set-dimension-size({0}, {1}l), {2}\n";
    break;
  case UPDATE: format = "{1} = dynamic-update-slice({0}, row, i, i, i)\n"; break;
  case BRANCH:
    format =
        "{1}t = tuple(i, total, {0})  {1}p = compare(some, one), direction=LT"
        "  {1}c = conditional({1}p, {1}t, {1}t), {6}  {1} = get-tuple-element({1}c), index=2\n";
    extra = add_random_function(w, depth + 1);
    extra = FORMAT("true_computation=%s, false_computation=%s", extra,
                   add_random_function(w, depth + 1));
    break;
  default:
    format = "{1}t = tuple(some, total, {0})  {1}w = while({1}t), condition=below_two, body={6}"
             "  {1} = get-tuple-element({1}w), index=2\n";
    extra = add_random_function(w, depth + 1);
  }
  return add_ops(w, out, y, format, extra);
}

static void begin_function(writer *w, text *out, const char *name) {
  text_printf(out,
              "%s { s = (s32[], s32[], %s) parameter(0)  i = get-tuple-element(s), index=0"
              "  total = get-tuple-element(s), index=1  y = get-tuple-element(s), index=2"
              "  zero = s32[] constant(0)  one = s32[] constant(1)  two = s32[] constant(2)"
              "  most = s32[] constant(%d)\n",
              name, array_shape(w), w->bound);
}

/* Without a seed, only a row of the old array is read, after all changes. Otherwise one
 * version of the array may be read whole then. */
static const char *add_function(writer *w, const change *changes, int count, int depth) {
  text out = {.memory = scratch()};
  const char *name = FORMAT("f%d", w->names++), *y = "y", *read = NULL;
  begin_function(w, &out, name);
  add_ops(w, &out, y,
          "three = s32[] constant(3)  some = remainder(i, three)  top = slice(y), {4}"
          "  at = s32[{7}] broadcast(i), dimensions={}  row = subtract(at, top)\n",
          "");
  for (int i = 0; i < count; i++) {
    if (w->seed && !random_between(w->seed, 0, 3)) read = y;
    y = add_change(w, &out, y, changes[i], depth);
  }
  if (!read)
    read =
        add_ops(w, &out, "y", "{1} = dynamic-slice({0}, i, i, i), dynamic_slice_sizes={{7}}\n", "");
  text_printf(&out,
              "seen = reduce(%s, total), dimensions={0,1,2}, to_apply=sum  next = add(i, one)"
              "  ROOT r = tuple(next, seen, %s) }\n",
              read, y);
  text_add(&w->module, text_string(&out));
  return name;
}

static void begin_module(writer *w, int passes) {
  w->module.memory = scratch();
  text_add(&w->module,
           "sum { a = s32[] parameter(0)  b = s32[] parameter(1)  ROOT r = add(a, b) }\n");
  begin_function(w, &w->module, "below_two");
  text_add(&w->module, "ROOT r = compare(i, two), direction=LT }\n");
  begin_function(w, &w->module, "goes_on");
  text_printf(&w->module, "n = s32[] constant(%d)  ROOT r = compare(i, n), direction=LT }\n",
              passes);
}

static const char *end_module(writer *w, const char *body) {
  text_printf(&w->module,
              "ENTRY main { x = %s parameter(0)  zero = s32[] constant(0)"
              "  start = tuple(zero, zero, x)"
              "  ROOT end = while(start), condition=goes_on, body=%s }",
              array_shape(w), body);
  return text_string(&w->module);
}

TRAPPED_TEST(growth, any_mixture_of_changes_agrees_with_the_reference) {
  enum { PROGRAMS = 400 };
  int extending = 0;
  for (int i = 0; i < PROGRAMS; i++) {
    arena_mark mark = arena_position(scratch());
    writer w = {seed, .axis = i % 3, .bound = 70};
    begin_module(&w, 14);
    extending +=
        !!strstr(expect_agreement(seed, end_module(&w, add_random_function(&w, 0)), 2), "extend");
    arena_rewind(scratch(), mark);
  }
  cr_expect_gt(extending, PROGRAMS * 3 / 4);
}

TRAPPED_TEST(growth, so_does_any_mixture_on_a_donated_argument) {
  for (int i = 0; i < 300; i++) {
    arena_mark mark = arena_position(scratch());
    writer w = {seed, .axis = i % 3, .bound = 70};
    begin_module(&w, 0);
    const char *body = add_random_function(&w, 0);
    text_printf(&w.module,
                "ENTRY main { x = %s parameter(0)  i = s32[] constant(%d)  start = tuple(i, i, x)"
                "  ROOT end = call(start), to_apply=%s }",
                array_shape(&w), i % 7, body);
    expect_agreement(seed, text_string(&w.module), 0);
    arena_rewind(scratch(), mark);
  }
}

TRAPPED_TEST(growth, a_length_that_is_added_up_from_sizes_may_be_negative_or_wrap) {
  static const int constants[][2] = {{1, -1}, {3, 2}, {1, -4}, {1 << 30, 0}, {2, INT32_MAX}};
  for (size_t i = 0; i < COUNT_OF(constants); i++)
    expect_agreement(
        seed,
        FORMAT("ENTRY e { x = s32[<=5] parameter(0)  y = s32[<=4] parameter(1)\n"
               "  a = get-dimension-size(x), dimensions={0}  b = get-dimension-size(y), "
               "dimensions={0}\n"
               "  one = s32[] constant(1)  k = s32[] constant(%d)  c = s32[] constant(%d)\n"
               "  d = add(a, one)  m = multiply(d, k)  s = add(m, b)  n = add(s, c)  i = s32[40] "
               "iota(),"
               " iota_dimension=0  ROOT r = set-dimension-size(i, n), dimensions={0} }",
               constants[i][0], constants[i][1]),
        12);
}

/* Copying the array on each pass would be many times the work that the run is allowed. */
static void expect_linear(int axis, const change *changes, int count, int64_t first, int64_t last) {
  enum { PASSES = 60000, ROW_BYTES = 24 };
  writer w = {NULL, axis, .bound = 10000000};
  begin_module(&w, PASSES);
  hlo_module *module = module_of(end_module(&w, add_function(&w, changes, count, 0)));
  hlo_shape shape = *module->entry->parameters[0]->shape;
  shape.dims[axis] = first * PASSES;
  hlo_literal *x;
  OK(hlo_literal_new(HLO_S32, shape.dims, 3, NULL, &x));
  arena memory = {0};
  fast_executable *fast = fast_compile(&memory, module, &(hlo_compile_options){.threads = 1});
  run_context run = {.work_limit = INT64_C(5000) * PASSES};
  trap attempt;
  TRY (attempt) {
    /* Twice the array is what copying it would need. */
    memory_limit_this_call((uint64_t)greater(first, last) * PASSES * ROW_BYTES * 5 / 2);
    cr_expect_eq(fast_run(fast, &run, &x)->elements[2]->shape.dims[axis], last * PASSES);
  }
  hlo_error *error = trap_end(&attempt);
  if (error) cr_expect_fail("axis %d, change %d: %s", axis, *changes, hlo_error_message(error));
  hlo_error_free(error);
  arena_free(&memory);
  hlo_literal_release(x);
  hlo_module_release(module);
}

#define CHANGES(...) (const change[]){__VA_ARGS__}, (int)INTS(__VA_ARGS__).count

TRAPPED_TEST(growth, costs_what_is_added_under_a_memory_limit) {
  for (int axis = 0; axis < 3; axis++) {
    expect_linear(axis, CHANGES(PUSH_LAST, UPDATE), 0, 1);
    expect_linear(axis, CHANGES(PUSH_FIRST, PUSH_LAST), 0, 2);
    expect_linear(axis, CHANGES(PUSH_TRANSPOSED), 0, 1);
    expect_linear(axis, CHANGES(PUSH_FLATTENED), 0, 1);
    expect_linear(axis, CHANGES(PAD_ENDS), 0, 3);
    expect_linear(axis, CHANGES(ADD_ZEROS), 0, 1);
    expect_linear(axis, CHANGES(DROP_FIRST, DROP_LAST), 3, 1);
    expect_linear(axis, CHANGES(DROP_SOME_FIRST, PUSH_LAST), 1, 1);
    expect_linear(axis, CHANGES(DROP_LAST, PUSH_LAST, PUSH_LAST), 1, 2);
    expect_linear(axis, CHANGES(ROTATE), 1, 1);
  }
}
