#include "tests/transforms/laws.h"

#include "builder/builder.h"
#include "hlo/text/hlo_text.h"
#include "tests/support/padding.h"

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define REDUCER(name, type, body)                                                                  \
  name " {\n a = " type "[] parameter(0)\n b = " type "[] parameter(1)\n ROOT c = " body "\n}\n"

static const char common_callees[] =
    REDUCER("sum", "f64", "add(a, b)") REDUCER("csum", "c128", "add(a, b)")
        REDUCER("less", "f64", "subtract(a, b)") REDUCER("product", "f64", "multiply(a, b)")
            REDUCER("most", "f64", "maximum(a, b)") REDUCER("least", "f64", "minimum(a, b)")
                REDUCER("ge", "f64", "compare(a, b), direction=GE")
                    REDUCER("lt", "f64",
                            "compare(a, b), direction=LT") "second {\n a = f64[] parameter(0)\n "
                                                           "ROOT b = f64[] parameter(1)\n}\n";

static char *module_text(const char *entry, const char *callees) {
  return arena_printf(scratch(), "%s%s\nENTRY main {\n%s\n}\n", common_callees,
                      callees ? callees : "", entry);
}

/* Instructions may be separated by `;`. */
static hlo_module *parsed(char *source, bool is_static) {
  char *out = source;
  for (const char *in = source; *in; in++) {
    if (is_static && in[0] == '<' && in[1] == '=') in += 2;
    *out++ = *in == ';' ? '\n' : *in;
  }
  return parse_module((byte_string){source, (size_t)(out - source)}, &(hlo_read_options){0});
}

hlo_module *module_around(const char *entry, const char *callees) {
  hlo_module *volatile module = NULL;
  trap attempt;
  TRY (attempt) module = hlo_module_retain(parsed(module_text(entry, callees), false));
  OK(trap_end(&attempt));
  return module;
}

/* ---- Modules, ready to run on both engines ---- */

typedef struct runnable {
  const hlo_module *module;
  hlo_executable *reference, *fast;
} runnable;

static void release_executable(void *executable) { hlo_executable_release(executable); }
static void release_literal(void *literal) { hlo_literal_release(literal); }

static runnable compiled(const hlo_module *module) {
  runnable r = {.module = module};
  hlo_compile_options options = {.struct_size = sizeof options, .threads = 1};
  raise_if(hlo_compile(module, &options, &r.fast));
  arena_defer(scratch(), release_executable, r.fast);
  options.engine = HLO_ENGINE_REFERENCE;
  raise_if(hlo_compile(module, &options, &r.reference));
  arena_defer(scratch(), release_executable, r.reference);
  return r;
}

static const char *literal_string(const hlo_literal *literal) {
  text out = {.memory = scratch()};
  print_literal(&out, literal);
  return text_string(&out);
}

static void require_close(const char *law, const hlo_literal *got, const hlo_literal *want,
                          double tolerance) {
  if (!literals_close(got, want, tolerance))
    fail(HLO_RUN_FAILED, "%s:\n got  %s\n want %s", law, literal_string(got), literal_string(want));
}

/* `arguments` is a tuple. */
static hlo_literal *run_one(const hlo_executable *executable, const hlo_literal *arguments) {
  hlo_literal *result;
  raise_if(hlo_run(executable, arguments->elements, arguments->shape.count, NULL, &result));
  arena_defer(scratch(), release_literal, result);
  return result;
}

static hlo_literal *run_both(const runnable *r, const hlo_literal *arguments) {
  hlo_literal *result = run_one(r->reference, arguments);
  require_close("the engines differ", run_one(r->fast, arguments), result, 1e-8);
  return result;
}

typedef const hlo_computation *derivative(hlo_builder *, const hlo_computation *,
                                          const hlo_derivative_options *);

static runnable derived(derivative *transform, const runnable *f, const law_case *about) {
  hlo_builder *b = builder_new("derived");
  hlo_derivative_options options = {.struct_size = sizeof options, .trip_bound = about->trip_bound};
  return compiled(builder_module(b, transform(b, hlo_import(b, f->module), &options)));
}

/* ---- Literals as vectors ---- */

static bool is_inexact(const hlo_literal *x) { return type_is(x->shape.type, KINDS_INEXACT); }

static bool holds_inexact(const hlo_literal *x) {
  for (size_t i = 0; i < x->shape.count; i++)
    if (holds_inexact(x->elements[i])) return true;
  return is_inexact(x);
}

static double complex element(const hlo_literal *x, int64_t i) {
  return type_is(x->shape.type, KIND_COMPLEX) ? literal_get(x, i).c : literal_get(x, i).f;
}

static hlo_literal **literal_list(size_t count) {
  return NEW_ARRAY(scratch(), hlo_literal *, count);
}

/* Floats lie in the case's range, and integers in -1..4. */
static hlo_literal *random_like(uint64_t *seed, const hlo_shape *shape, const law_case *about) {
  hlo_literal **elements = literal_list(shape->count);
  for (size_t i = 0; i < shape->count; i++)
    elements[i] = random_like(seed, shape->elements[i], about);
  if (shape_is_tuple(shape)) return literal_tuple(elements, shape->count);
  hlo_literal *x = literal_new(shape);
  double lowest = about->highest ? about->lowest : -1,
         width = about->highest ? about->highest - lowest : 2;
  for (int64_t i = 0; shape_is_array(shape) && i < shape_element_count(shape); i++) {
    scalar value = {.c = lowest + width * random_unit(seed) +
                         I * (lowest + width * random_unit(seed))};
    if (!is_inexact(x))
      value.s = shape->type == HLO_PRED ? random_between(seed, 0, 1) : random_between(seed, -1, 4);
    literal_set(x, i, value);
  }
  return x;
}

/* a x + b y. Integers are those of x, or zero if a is negative. */
static hlo_literal *combination(double a, hlo_literal *x, double b, const hlo_literal *y) {
  hlo_literal **elements = literal_list(x->shape.count);
  for (size_t i = 0; i < x->shape.count; i++)
    elements[i] = combination(a, x->elements[i], b, y->elements[i]);
  if (shape_is_tuple(&x->shape)) return literal_tuple(elements, x->shape.count);
  if (!is_inexact(x)) return a < 0 ? literal_zeros(&x->shape) : x;
  hlo_literal *sum = literal_new(&x->shape);
  for (int64_t i = 0; i < shape_element_count(&x->shape); i++)
    literal_set(sum, i, (scalar){.c = a * element(x, i) + b * element(y, i)});
  return sum;
}

static double pairing(const hlo_literal *x, const hlo_literal *y) {
  if (!shape_equal(&x->shape, &y->shape))
    fail(HLO_RUN_FAILED, "got %s for %s", shape_string(&x->shape), shape_string(&y->shape));
  double sum = 0;
  for (size_t i = 0; i < x->shape.count; i++) sum += pairing(x->elements[i], y->elements[i]);
  for (int64_t i = 0; is_inexact(x) && i < shape_element_count(&x->shape); i++)
    sum += creal(element(x, i) * element(y, i));
  return sum;
}

/* The tuple `x`, and then those elements of `more` that have a derivative, or all of them. */
static hlo_literal *joined(const hlo_literal *x, hlo_literal *const *more, size_t count, bool all) {
  hlo_literal **elements = literal_list(x->shape.count + count);
  size_t total = x->shape.count;
  for (size_t i = 0; i < total; i++) elements[i] = x->elements[i];
  for (size_t i = 0; i < count; i++)
    if (all || holds_inexact(more[i])) elements[total++] = more[i];
  return literal_tuple(elements, total);
}

static hlo_literal *with_tangents(const hlo_literal *x, const hlo_literal *tangents) {
  return joined(x, tangents->elements, tangents->shape.count, false);
}

/* ---- Derivatives ---- */

typedef struct derivatives {
  runnable f, jvp, vjp;
} derivatives;

static derivatives derivatives_of(runnable f, const law_case *about) {
  derivatives d = {f, derived(hlo_jvp, &f, about), derived(hlo_vjp, &f, about)};
  const hlo_computation *entry = f.module->entry;
  const hlo_shape *results = d.vjp.module->entry->root->shape;
  for (size_t p = 0, next = 1; p < entry->parameter_count; p++) {
    const hlo_shape *primal = entry->parameters[p]->shape;
    if (holds_inexact(literal_zeros(primal)) && !shape_equal(results->elements[next++], primal))
      fail(HLO_RUN_FAILED, "the cotangents %s lack %s", shape_string(results),
           shape_string(primal));
  }
  return d;
}

static void check_derivatives(const derivatives *d, hlo_literal *x, uint64_t *seed) {
  const double step = 1e-6;
  hlo_literal *y = run_one(d->f.reference, x);
  hlo_literal *dx = random_like(seed, &x->shape, &(law_case){0}),
              *dy = random_like(seed, &y->shape, &(law_case){0});
  hlo_literal *forward = run_both(&d->jvp, with_tangents(x, dx));
  require_close("jvp's value", forward->elements[0], y, 1e-10);
  hlo_literal *before = run_one(d->f.reference, combination(1, x, -step, dx));
  hlo_literal *after = run_one(d->f.reference, combination(1, x, step, dx));
  require_close("finite differences", forward->elements[1],
                combination(-0.5 / step, before, 0.5 / step, after), 1e-5);

  hlo_literal *backward = run_both(&d->vjp, joined(x, &dy, 1, true));
  require_close("vjp's value", backward->elements[0], y, 1e-10);
  hlo_literal *tangents = with_tangents(literal_tuple(NULL, 0), dx);
  double left = pairing(literal_tuple(backward->elements + 1, backward->shape.count - 1), tangents);
  double right = pairing(forward->elements[1], dy);
  if (!(fabs(left - right) <= 1e-9 * (1 + fabs(right))))
    fail(HLO_RUN_FAILED, "the adjoint identity: %.12g is not %.12g", left, right);
}

/* ---- Batching ---- */

/* Stacks values that have the shape of `like` along a new first or last dimension. */
static hlo_literal *stacked(const hlo_literal *like, hlo_literal *const *values, int64_t count,
                            bool last) {
  hlo_literal **elements = literal_list(like->shape.count), **parts = literal_list((size_t)count);
  for (size_t i = 0; i < like->shape.count; i++) {
    for (int64_t k = 0; k < count; k++) parts[k] = values[k]->elements[i];
    elements[i] = stacked(like->elements[i], parts, count, last);
  }
  if (shape_is_tuple(&like->shape)) return literal_tuple(elements, like->shape.count);
  hlo_shape shape = shape_array(like->shape.type, &count, !last);
  for (int d = 0; d < like->shape.rank; d++) shape_append(&shape, like->shape.dims[d], false);
  if (last) shape_append(&shape, count, false);
  hlo_literal *whole = literal_new(&shape);
  for (int64_t k = 0, size = shape_element_count(&like->shape); k < count; k++)
    for (int64_t i = 0; i < size; i++)
      literal_set(whole, last ? i * count + k : k * size + i, literal_get(values[k], i));
  return whole;
}

static void require_no_rows(const hlo_literal *x) {
  for (size_t i = 0; i < x->shape.count; i++) require_no_rows(x->elements[i]);
  if (shape_is_array(&x->shape) && x->shape.dims[0])
    fail(HLO_RUN_FAILED, "%s has rows", shape_string(&x->shape));
}

typedef struct batching {
  runnable mapped;
  int64_t bound, axes[32];
  bool is_dynamic;
} batching;

static batching batching_of(const runnable *f, uint32_t mapped, int64_t bound, bool is_dynamic,
                            bool last) {
  batching v = {.bound = bound, .is_dynamic = is_dynamic};
  const hlo_computation *entry = f->module->entry;
  for (size_t p = 0; p < entry->parameter_count; p++)
    v.axes[p] = !set_has(mapped, (int64_t)p) ? HLO_NOT_MAPPED
                : last                       ? entry->parameters[p]->shape->rank
                                             : 0;
  hlo_vmap_options options = {sizeof options, v.axes, entry->parameter_count, is_dynamic};
  hlo_builder *b = builder_new("mapped");
  v.mapped = compiled(builder_module(b, hlo_vmap(b, hlo_import(b, f->module), bound, &options)));
  return v;
}

static void check_batching(const runnable *f, const batching *v, hlo_literal *x,
                           const law_case *about, uint64_t *seed) {
  int64_t count = v->is_dynamic ? random_between(seed, 0, v->bound) : v->bound;
  size_t parameters = x->shape.count;
  hlo_literal *each[4], *results[4], *column[4], **arguments = literal_list(parameters);
  for (int64_t k = 0; k < count; k++) {
    for (size_t p = 0; p < parameters; p++)
      arguments[p] = v->axes[p] == HLO_NOT_MAPPED
                         ? x->elements[p]
                         : random_like(seed, &x->elements[p]->shape, about);
    results[k] = run_one(f->reference, each[k] = literal_tuple(arguments, parameters));
  }
  for (size_t p = 0; p < parameters; p++) {
    for (int64_t k = 0; k < count; k++) column[k] = each[k]->elements[p];
    arguments[p] = v->axes[p] == HLO_NOT_MAPPED
                       ? x->elements[p]
                       : stacked(x->elements[p], column, count, v->axes[p] > 0);
  }
  hlo_literal *got = run_both(&v->mapped, literal_tuple(arguments, parameters));
  if (count)
    require_close("vmap against a loop", got, stacked(results[0], results, count, false), 1e-9);
  else
    require_no_rows(got);
}

/* ---- Padding ---- */

static void check_padding(const runnable *f, const runnable *padded, const hlo_literal *x) {
  hlo_literal *got =
      unpadded_result(f->module, run_one(padded->fast, padded_arguments(f->module, x)));
  if (!got) fail(HLO_RUN_FAILED, "the status is not 0");
  require_close("padding", got, run_one(f->reference, x), 1e-8);
}

/* ---- Trials ---- */

enum { AT_BOUND, BELOW_BOUND, AT_ONE, EMPTY, RAGGED, TRIALS = RAGGED + 4 };

static const hlo_shape *actual_shape(const hlo_shape *declared, int trial, uint64_t *seed) {
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, declared->count);
  for (size_t i = 0; i < declared->count; i++)
    elements[i] = actual_shape(declared->elements[i], trial, seed);
  if (shape_is_tuple(declared)) return shape_tuple(scratch(), elements, declared->count);
  hlo_shape actual = *declared;
  for (int d = 0; d < actual.rank; d++) {
    int64_t bound = actual.dims[d];
    if (bound == 0) continue;
    int64_t sizes[] = {bound, bound - 1, 1, 0, random_between(seed, trial % 3 > 0, bound)};
    if (dim_is_dynamic(declared, d)) actual.dims[d] = sizes[trial < RAGGED ? trial : RAGGED];
  }
  actual.layout = NULL;
  actual.dynamic = 0;
  return shape_keep(scratch(), actual);
}

typedef struct trial_place {
  const char *stage;
  char shapes[256];
} trial_place;

static void check_module(const hlo_module *module, const law_case *about, trial_place *place) {
  uint64_t seed = 1;
  size_t count = module->entry->parameter_count;
  place->stage = "transforming";
  derivatives first = derivatives_of(compiled(module), about);
  derivatives of_jvp = derivatives_of(first.jvp, about), of_vjp = derivatives_of(first.vjp, about);
  uint32_t mappable = ((UINT32_C(1) << count) - 1) & ~about->never_mapped;
  VECTOR(batching) batchings = {0};
  PUSH(scratch(), batchings, batching_of(&first.f, mappable, 3, false, true));
  PUSH(scratch(), batchings, batching_of(&first.f, mappable, 1, true, false));
  for (uint32_t p = 0; p < count; p++)
    for (int is_dynamic = 0; is_dynamic < 2 && set_has(mappable, p); is_dynamic++)
      PUSH(scratch(), batchings,
           batching_of(&first.f, UINT32_C(1) << p, 2 + is_dynamic, is_dynamic, false));
  batching of_gradients = batching_of(&first.vjp, mappable | UINT32_C(1) << count, 3, true, false);

  runnable padded = compiled(padded_module(module));
  runnable padded_vjp = compiled(padded_module(first.vjp.module));

  const hlo_shape **shapes = NEW_ARRAY(scratch(), const hlo_shape *, count);
  bool is_dynamic = false;
  for (size_t p = 0; p < count; p++)
    is_dynamic |= shape_has_dynamic(module->entry->parameters[p]->shape);
  for (int trial = 0; trial < (is_dynamic ? TRIALS : 2); trial++) {
    arena_mark mark = arena_position(scratch());
    for (size_t p = 0; p < count; p++)
      shapes[p] = actual_shape(module->entry->parameters[p]->shape, trial, &seed);
    hlo_literal *x = random_like(&seed, shape_tuple(scratch(), shapes, count), about);
    snprintf(place->shapes, sizeof place->shapes, "%s", shape_string(&x->shape));
    place->stage = "first order";
    check_derivatives(&first, x, &seed);
    hlo_literal *dy = random_like(&seed, &run_one(first.f.reference, x)->shape, about);
    place->stage = "padded";
    check_padding(&first.f, &padded, x);
    place->stage = "padded vjp";
    check_padding(&first.vjp, &padded_vjp, joined(x, &dy, 1, true));
    place->stage = "derivatives of jvp";
    check_derivatives(&of_jvp, with_tangents(x, random_like(&seed, &x->shape, about)), &seed);
    place->stage = "derivatives of vjp";
    check_derivatives(&of_vjp, joined(x, &dy, 1, true), &seed);
    place->stage = "vmap";
    for (size_t i = 0; i < batchings.count; i++)
      check_batching(&first.f, &batchings.at[i], x, about, &seed);
    place->stage = "vmap of vjp";
    check_batching(&first.vjp, &of_gradients, joined(x, &dy, 1, true), about, &seed);
    arena_rewind(scratch(), mark);
  }
}

static void expect_of(const hlo_module *module, const law_case *about, bool is_static) {
  static trial_place place;
  place = (trial_place){.stage = "parsing"};
  trap attempt;
  TRY (attempt)
    check_module(module ? module : parsed(module_text(about->entry, about->callees), is_static),
                 about, &place);
  hlo_error *error = trap_end(&attempt);
  cr_expect(!error, "%s (%s), %s %s: %.900s", about->name, is_static ? "static" : "dynamic",
            place.stage, place.shapes, hlo_error_message(error));
  hlo_error_free(error);
}

void expect_laws(const law_case *cases, size_t count) {
  for (const law_case *about = cases; about < cases + count; about++) {
    expect_of(NULL, about, false);
    if (!about->is_only_dynamic && strstr(about->entry, "<=")) expect_of(NULL, about, true);
  }
}

void expect_laws_of(const hlo_module *module, const law_case *about) {
  expect_of(module, about, false);
}
