#include "tests/support/support.h"

#include "hlo/literal.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void expect_no_error(hlo_error *error, const char *file, int line) {
  /* An assertion that passes is still reported to the runner, which is slow in a loop. */
  if (error) cr_assert_fail("%s:%d: %s", file, line, hlo_error_message(error));
}

void expect_error(hlo_error *error, const char *words, const char *file, int line) {
  cr_assert_not_null(error, "%s:%d: no error; expected \"%s\"", file, line, words);
  cr_assert_not_null(strstr(hlo_error_message(error), words), "%s:%d: \"%s\" lacks \"%s\"", file,
                     line, hlo_error_message(error), words);
  hlo_error_free(error);
}

hlo_module *module_of(const char *text) {
  hlo_module *module;
  OK(hlo_module_read(text, strlen(text), NULL, &module));
  return module;
}

hlo_literal *literal_of(const char *text) {
  hlo_literal *literal;
  OK(hlo_literal_read(text, strlen(text), HLO_FORMAT_TEXT, &literal));
  return literal;
}

hlo_error *verify_plan(const hlo_executable *executable) {
  char *text;
  hlo_error *error = hlo_executable_plan(executable, &text);
  hlo_free(text);
  return error;
}

hlo_error *run_on(hlo_engine engine, const hlo_module *module, hlo_literal *const *arguments,
                  size_t count, hlo_literal **result) {
  hlo_compile_options options = {.struct_size = sizeof options, .engine = engine};
  hlo_executable *executable;
  *result = NULL;
  hlo_error *error = hlo_compile(module, &options, &executable);
  if (!error && engine == HLO_ENGINE_FAST) error = verify_plan(executable);
  if (!error) error = hlo_run(executable, arguments, count, NULL, result);
  hlo_executable_release(executable);
  return error;
}

hlo_error *run_on_text(hlo_engine engine, const hlo_module *module, const char *const *arguments,
                       hlo_literal **result) {
  hlo_literal *literals[32] = {0};
  size_t count = 0;
  for (; arguments[count]; count++) {
    cr_assert_lt(count, COUNT_OF(literals));
    literals[count] = literal_of(arguments[count]);
  }
  hlo_error *error = run_on(engine, module, literals, count, result);
  while (count) hlo_literal_release(literals[--count]);
  return error;
}

static bool floats_close(double got, double want, double allowed) {
  if (isnan(got) || isnan(want)) return isnan(got) && isnan(want);
  return got == want || (isfinite(want) && fabs(got - want) <= allowed);
}

static bool elements_close(hlo_type type, scalar got, scalar want, double tolerance) {
  if (type_is(type, KIND_FLOAT)) return floats_close(got.f, want.f, tolerance * (1 + fabs(want.f)));
  if (!type_is(type, KIND_COMPLEX)) return got.u == want.u;
  double size = cabs(want.c), allowed = tolerance * (1 + (isfinite(size) ? size : 0));
  return floats_close(creal(got.c), creal(want.c), allowed) &&
         floats_close(cimag(got.c), cimag(want.c), allowed);
}

bool literals_close(const hlo_literal *got, const hlo_literal *want, double tolerance) {
  if (!shape_equal(&got->shape, &want->shape)) return false;
  for (size_t i = 0; i < want->shape.count; i++)
    if (!literals_close(got->elements[i], want->elements[i], tolerance)) return false;
  for (int64_t i = 0; want->data && i < shape_element_count(&want->shape); i++)
    if (!elements_close(want->shape.type, literal_get(got, i), literal_get(want, i), tolerance))
      return false;
  return true;
}

static void expect_close_on(const char *engine, const hlo_literal *got, const hlo_literal *want,
                            double tolerance, const char *file, int line) {
  if (literals_close(got, want, tolerance)) return;
  char *got_text, *want_text;
  OK(hlo_literal_write(got, HLO_FORMAT_TEXT, &got_text, NULL));
  OK(hlo_literal_write(want, HLO_FORMAT_TEXT, &want_text, NULL));
  cr_assert_fail("%s:%d:%s got %.600s, want %.600s", file, line, engine, got_text, want_text);
}

void expect_close(const hlo_literal *got, const hlo_literal *want, double tolerance,
                  const char *file, int line) {
  expect_close_on("", got, want, tolerance, file, line);
}

void expect_run(const hlo_module *module, const char *const *arguments, const char *want,
                double tolerance, const char *file, int line) {
  hlo_literal *wanted = literal_of(want), *got;
  for (hlo_engine engine = HLO_ENGINE_REFERENCE; engine >= HLO_ENGINE_FAST; engine--) {
    expect_no_error(run_on_text(engine, module, arguments, &got), file, line);
    expect_close_on(engine == HLO_ENGINE_FAST ? " the fast engine" : " the reference", got, wanted,
                    tolerance, file, line);
    hlo_literal_release(got);
  }
  hlo_literal_release(wanted);
}

void expect_run_fails(const hlo_module *module, const char *const *arguments, const char *words,
                      const char *file, int line) {
  hlo_literal *got;
  expect_error(run_on_text(HLO_ENGINE_REFERENCE, module, arguments, &got), words, file, line);
  expect_error(run_on_text(HLO_ENGINE_FAST, module, arguments, &got), words, file, line);
}

void skip_under_qemu(void) {
  if (getenv("QEMU_LD_PREFIX")) cr_skip_test("qemu-user cannot start threads after a fork");
}

/* SplitMix64. */
uint64_t random_bits(uint64_t *seed) {
  uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}

int64_t random_between(uint64_t *seed, int64_t lowest, int64_t highest) {
  return lowest + (int64_t)(random_bits(seed) % (uint64_t)(highest - lowest + 1));
}

double random_unit(uint64_t *seed) { return ldexp((double)(random_bits(seed) >> 11), -53); }

hlo_literal *random_literal(uint64_t *seed, hlo_type type, const int64_t *dims, size_t rank) {
  hlo_literal *literal;
  OK(hlo_literal_new(type, dims, rank, NULL, &literal));
  for (int64_t i = 0, count = shape_element_count(&literal->shape); i < count; i++) {
    scalar value = {.s = type == HLO_PRED ? random_between(seed, 0, 1)
                                          : random_between(seed, -9, 9)};
    if (type_is(type, KINDS_INEXACT)) value.c = 2 * random_unit(seed) - 1;
    if (type_is(type, KIND_COMPLEX)) value.c += I * (2 * random_unit(seed) - 1);
    literal_set(literal, i, value);
  }
  return literal;
}
