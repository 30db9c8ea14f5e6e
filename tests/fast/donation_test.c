/* Donated arguments, which runs update and extend in their own memory. */
#include "dynhlo/dynhlo.h"
#include "hlo/literal.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <string.h>

static hlo_executable *compile_text(const char *text, hlo_engine engine) {
  hlo_module *module = module_of(text);
  hlo_executable *executable;
  OK(hlo_compile(module, &(hlo_compile_options){sizeof(hlo_compile_options), .engine = engine},
                 &executable));
  hlo_module_release(module);
  return executable;
}

enum { ROWS = 1000, COLUMNS = 64, TABLE_BYTES = ROWS * COLUMNS * 4 };

/* Fills row i with i, and also gives what was there, which it reads afterwards. */
static const char set_row[] =
    "HloModule m, input_output_alias={ {0}: (0, {}, may-alias) }\n"
    "sum { a = s32[] parameter(0)  b = s32[] parameter(1)  ROOT c = add(a, b) }\n"
    "ENTRY e { x = s32[1000,64] parameter(0)  i = s32[] parameter(1)  z = s32[] constant(0)\n"
    "  row = s32[1,64] broadcast(i), dimensions={}  y = dynamic-update-slice(x, row, i, z)\n"
    "  old = dynamic-slice(x, i, z), dynamic_slice_sizes={1,64}\n"
    "  total = reduce(x, z), dimensions={0,1}, to_apply=sum  ROOT t = tuple(y, old, total) }";

static hlo_literal *zeros(const int64_t *dims, size_t rank) {
  hlo_literal *made;
  OK(hlo_literal_new(HLO_S32, dims, rank, NULL, &made));
  return made;
}

static hlo_literal *number(int32_t value) {
  hlo_literal *made;
  OK(hlo_literal_new(HLO_S32, NULL, 0, &value, &made));
  return made;
}

static const int32_t *elements(const hlo_literal *array) { return hlo_literal_data(array); }

/* Runs on `*state` and a number, and replaces `*state` with the result's first element. */
static uint64_t advance(const hlo_executable *step, hlo_literal **state, int32_t value,
                        int32_t *last_element) {
  uint64_t peak;
  hlo_literal *arguments[] = {*state, number(value)}, *result;
  OK(hlo_run_donating(step, arguments, 2,
                      &(hlo_run_options){sizeof(hlo_run_options), .peak_bytes = &peak}, &result));
  cr_assert(!arguments[0] && arguments[1]);
  *state = hlo_literal_retain(hlo_literal_tuple_element(result, 0));
  if (last_element) *last_element = *elements(result->elements[result->shape.count - 1]);
  hlo_literal_release(arguments[1]);
  hlo_literal_release(result);
  return peak;
}

Test(donation, updating_a_row_copies_nothing_else) {
  hlo_executable *steps[] = {compile_text(set_row, 0), compile_text(set_row, 0)};
  hlo_literal *table = zeros((int64_t[]){ROWS, COLUMNS}, 2);
  const int32_t *memory = elements(table);
  for (int32_t i = 0, total; i < 10; i++) {
    cr_expect_lt(advance(steps[i % 2], &table, i, &total), TABLE_BYTES / 4);
    cr_expect_eq(total, COLUMNS * i * (i - 1) / 2);
    cr_assert_eq(elements(table), memory);
  }
  hlo_executable_release(steps[0]);
  hlo_executable_release(steps[1]);
  for (int i = 0; i < ROWS * COLUMNS; i++)
    cr_assert_eq(memory[i], i < 10 * COLUMNS ? i / COLUMNS : 0);
  hlo_literal_release(table);
}

Test(donation, a_large_part_of_the_old_array_is_read_before_the_update) {
  hlo_executable *step = compile_text(
      "HloModule m, buffer_donor={ (0, {}) }\n"
      "ENTRY e { x = s32[1000,640] parameter(0)  i = s32[] parameter(1)\n"
      "  row = s32[1,640] broadcast(i), dimensions={}  y = dynamic-update-slice(x, row, i, i)\n"
      "  old = slice(x), slice={[7:300],[0:640]}  ROOT t = tuple(y, old) }",
      0);
  hlo_literal *table = zeros((int64_t[]){1000, 640}, 2);
  const int32_t *memory = elements(table);
  for (int32_t want = 0, old; want <= 7; want += 7) {
    advance(step, &table, 7, &old);
    cr_expect(old == want && elements(table) == memory);
  }
  hlo_literal_release(table);
  hlo_executable_release(step);
}

Test(donation, what_another_holds_or_lent_is_never_written) {
  static int32_t lent[ROWS * COLUMNS];
  for (int kind = 0; kind < 4; kind++) {
    hlo_executable *step = compile_text(set_row, kind % 2);
    hlo_literal *table = zeros((int64_t[]){ROWS, COLUMNS}, 2), *kept = hlo_literal_retain(table);
    if (kind >= 2) {
      hlo_literal_release(table);
      OK(hlo_literal_wrap(HLO_S32, (int64_t[]){ROWS, COLUMNS}, 2, lent, NULL, NULL, &table));
    }
    advance(step, &table, 3, NULL);
    cr_expect_eq(elements(table)[3 * COLUMNS], 3);
    cr_expect(!elements(kept)[3 * COLUMNS] && !lent[3 * COLUMNS]);
    hlo_literal_release(table);
    hlo_literal_release(kept);
    hlo_executable_release(step);
  }
}

Test(donation, a_plain_run_donates_nothing) {
  hlo_executable *step = compile_text(set_row, 0);
  hlo_literal *arguments[] = {zeros((int64_t[]){ROWS, COLUMNS}, 2), number(3)}, *result;
  OK(hlo_run(step, arguments, 2, NULL, &result));
  cr_expect_eq(elements(arguments[0])[3 * COLUMNS], 0);
  hlo_literal_release(result);
  hlo_literal_release(arguments[0]);
  hlo_literal_release(arguments[1]);
  hlo_executable_release(step);
}

Test(donation, an_argument_that_is_passed_twice_is_not_written) {
  hlo_module *module =
      module_of("ENTRY e { a = s32[999] parameter(0)  b = s32[999] parameter(1)\n"
                "n = not(a)  r = reverse(b), dimensions={0}  ROOT t = tuple(n, r) }");
  for (size_t count = 1; count <= 2; count++) {
    hlo_module *donating;
    hlo_executable *step;
    OK(hlo_module_donate(module, (int64_t[]){0, 1}, count, &donating));
    OK(hlo_compile(donating, NULL, &step));
    hlo_literal *x = zeros((int64_t[]){999}, 1), *arguments[] = {x, x}, *result;
    if (count == 2) {
      FAILS(hlo_run_donating(step, arguments, 2, NULL, &result), "argument 1 is donated twice");
      hlo_literal_retain(x);
    }
    OK(hlo_run_donating(step, arguments, 2, NULL, &result));
    cr_expect(elements(result->elements[0])[5] == -1 && elements(result->elements[1])[5] == 0);
    hlo_literal_release(result);
    hlo_executable_release(step);
    hlo_module_release(donating);
  }
  hlo_module *none;
  FAILS(hlo_module_donate(module, (int64_t[]){2}, 1, &none), "no parameter 2 to donate");
  hlo_module_release(module);
}

static int32_t always(void *context) {
  (void)context;
  return 1;
}

Test(donation, a_refused_run_takes_nothing_and_a_cancelled_one_takes_all) {
  for (hlo_engine engine = 0; engine < 2; engine++) {
    hlo_executable *step = compile_text(set_row, engine);
    hlo_literal *table = zeros((int64_t[]){ROWS, COLUMNS}, 2), *arguments[] = {table, table},
                *result;
    FAILS(hlo_run_donating(step, arguments, 2, NULL, &result), "argument 1");
    cr_assert_eq(arguments[0], table);
    arguments[1] = number(1);
    hlo_run_options options = {sizeof options, .should_stop = always};
    FAILS(hlo_run_donating(step, arguments, 2, &options, &result), "cancelled");
    cr_assert(!arguments[0] && arguments[1]);
    FAILS(hlo_run_donating(step, arguments, 2, NULL, &result), "argument 0 (x) is NULL");
    hlo_literal_release(arguments[1]);
    hlo_executable_release(step);
  }
}

/* Appends a number, as a slice of s32[4,4,4] whose `axis` is the one that grows. */
static hlo_executable *appender(int axis) {
  static const char *const caches[] = {"<=9999,4,4", "4,<=9999,4", "4,4,<=9999"}, *const rows[] = {
                                                                                      "1,4,4",
                                                                                      "4,1,4",
                                                                                      "4,4,1"};
  char text[400];
  snprintf(text, sizeof text,
           "HloModule m, buffer_donor={ (0, {}) }\n"
           "ENTRY e { x = s32[%s] parameter(0)  i = s32[] parameter(1)\n"
           "row = s32[%s] broadcast(i), dimensions={}  y = concatenate(x, row), dimensions={%d}\n"
           "ROOT t = tuple(y) }",
           caches[axis], rows[axis], axis);
  return compile_text(text, 0);
}

static hlo_literal *empty_cache(int axis) {
  int64_t dims[] = {4, 4, 4};
  dims[axis] = 0;
  return zeros(dims, 3);
}

static void expect_counting(const hlo_literal *cache, int axis, int64_t length) {
  cr_assert_eq(cache->shape.dims[axis], length);
  for (int64_t i = 0; i < 16 * length; i++)
    cr_assert_eq(elements(cache)[i], i / (16 >> 2 * axis) % length);
}

Test(donation, appending_along_any_axis_costs_what_is_appended) {
  enum { LENGTH = 3000, ROW_BYTES = 64 };
  for (int axis = 0; axis < 3; axis++) {
    hlo_executable *step = appender(axis);
    hlo_literal *cache = empty_cache(axis);
    uint64_t at_rest = advance(step, &cache, 0, NULL), allocated = 0;
    for (int32_t i = 1; i < LENGTH; i++) {
      uint64_t peak = advance(step, &cache, i, NULL);
      allocated += peak > at_rest + 1024 ? peak - at_rest : 0;
      if (i % 700 == 0) expect_counting(cache, axis, i + 1);
    }
    cr_expect_lt(allocated, 6 * LENGTH * ROW_BYTES, "axis %d", axis);
    hlo_executable_release(step);
    expect_counting(cache, axis, LENGTH);
    hlo_literal_release(cache);
  }
}

Test(donation, two_continuations_of_one_cache_do_not_meet) {
  for (int axis = 0; axis < 3; axis++) {
    hlo_executable *step = appender(axis);
    hlo_literal *cache = empty_cache(axis);
    for (int32_t i = 0; i < 100; i++) advance(step, &cache, i, NULL);
    hlo_literal *other = hlo_literal_retain(cache);
    advance(step, &cache, 100, NULL);
    advance(step, &other, -1, NULL);
    expect_counting(cache, axis, 101);
    cr_expect_eq(elements(other)[16 * 101 - 1], -1);
    hlo_literal_release(cache);
    hlo_literal_release(other);
    hlo_executable_release(step);
  }
}

static hlo_error *feed(void *value, const hlo_op *op, const hlo_shape *shape, hlo_literal **fed) {
  (void)op, (void)shape;
  *fed = hlo_literal_retain(value);
  return NULL;
}

static void expect_same(hlo_literal *got, const hlo_literal *want) {
  EXPECT_CLOSE(got, want, 0);
  hlo_literal_release(got);
}

Test(donation, every_call_reads_an_array_that_grew_along_an_inner_axis) {
  hlo_executable *step = appender(1);
  hlo_literal *cache = empty_cache(1), *want, *got;
  for (int32_t i = 0; i < 3; i++) advance(step, &cache, i, NULL);
  hlo_executable_release(step);
  int32_t counting[48];
  for (int i = 0; i < 48; i++) counting[i] = i / 4 % 3;
  OK(hlo_literal_new(HLO_S32, (int64_t[]){4, 3, 4}, 3, counting, &want));

  OK(hlo_literal_convert(cache, HLO_S32, &got));
  expect_same(got, want);
  char *bytes;
  size_t size;
  OK(hlo_literal_write(cache, HLO_FORMAT_PROTO, &bytes, &size));
  OK(hlo_literal_read(bytes, size, HLO_FORMAT_PROTO, &got));
  hlo_free(bytes);
  expect_same(got, want);
  OK(hlo_literal_mismatch(cache, want, NULL, &bytes));
  cr_expect_null(bytes);
  OK(hlo_literal_to_string(cache, 1, &bytes));
  expect_same(literal_of(bytes), want);
  hlo_free(bytes);
  hlo_builder *b = hlo_builder_new("constant", NULL);
  hlo_module *constant, *same = module_of("ENTRY e { ROOT x = s32[4,3,4] parameter(0) }");
  OK(hlo_build(b, hlo_constant_literal(b, cache), &constant));
  hlo_builder_free(b);
  for (hlo_engine engine = 0; engine < 2; engine++) {
    OK(run_on(engine, constant, NULL, 0, &got));
    expect_same(got, want);
    OK(run_on(engine, same, &cache, 1, &got));
    expect_same(got, want);
    step = compile_text("ENTRY e { t = after-all()  i = (s32[4,3,4], token[]) infeed(t)\n"
                        "ROOT x = get-tuple-element(i), index=0 }",
                        engine);
    hlo_run_options options = {sizeof options, .context = cache, .infeed = feed};
    OK(hlo_run(step, NULL, 0, &options, &got));
    expect_same(got, want);
    hlo_executable_release(step);
  }
  hlo_module_release(constant);
  hlo_module_release(same);
  hlo_literal_release(want);
  hlo_literal_release(cache);
}

static void expect_marks(const char *text, const char *donated, const char *returned) {
  hlo_executable *executable = compile_text(text, HLO_ENGINE_REFERENCE);
  for (size_t i = 0; i <= strlen(donated); i++)
    cr_expect_eq(hlo_executable_donates(executable, i), donated[i] == 'y', "leaf %zu", i);
  for (size_t i = 0; i <= strlen(returned); i++)
    cr_expect_eq(hlo_executable_returns_donated(executable, i), returned[i] == 'y', "result %zu",
                 i);
  hlo_executable_release(executable);
}

Test(donation, aliases_donors_and_the_marks_of_jax_say_what_is_donated) {
  expect_marks(
      "HloModule m, input_output_alias={ {1,0}: (0, {2}, must-alias), {7}: (9, {}, may-alias) },"
      " buffer_donor={ (1, {}) }\n"
      "ENTRY e { s = (f32[2], token[], f32[2]) parameter(0)  x = s32[<=4] parameter(1)\n"
      "a = get-tuple-element(s), index=0  c = concatenate(x, x), dimensions={0}\n"
      "t = tuple(a, c)  ROOT r = tuple(a, t) }",
      "nnyy", "nyy");
  expect_marks(
      "func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32> {tf.aliasing_output = 1 : i32},"
      " %c: tensor<3xf32> {jax.buffer_donor = true}, %d: tensor<4xf32> {jax.buffer_donor = false})"
      " -> (tensor<2xf32>, tensor<2xf32>, tensor<3xf32>) {\n"
      "return %a, %b, %c : tensor<2xf32>, tensor<2xf32>, tensor<3xf32> }",
      "nyyn", "nyy");
}

Test(resident, an_array_is_put_from_any_strides) {
  const int16_t stored[] = {1, 2, 3, 4, 5, 6};
  hlo_literal *got, *want = literal_of("s16[3,2,2] {{{3,3},{6,6}}, {{2,2},{5,5}}, {{1,1},{4,4}}}");
  OK(hlo_literal_put(HLO_S16, (int64_t[]){3, 2, 2}, 3, stored + 2, (int64_t[]){-2, 6, 0}, &got));
  expect_same(got, want);
  void *data;
  OK(hlo_literal_allocate(HLO_S16, (int64_t[]){3, 2, 2}, 3, &data, &got));
  memcpy(data, want->data, 24);
  expect_same(got, want);
  hlo_literal_release(want);
  OK(hlo_literal_put(HLO_PRED, NULL, 0, (uint8_t[]){7}, NULL, &got));
  cr_expect_eq(*(const uint8_t *)hlo_literal_data(got), 1);
  hlo_literal_release(got);
  FAILS(hlo_literal_put(HLO_F32, NULL, 0, NULL, NULL, &got), "`data` is NULL");
  FAILS(hlo_literal_put(HLO_TOKEN, NULL, 0, NULL, NULL, &got), "has no elements");
}
