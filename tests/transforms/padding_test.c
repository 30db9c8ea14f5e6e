/* Padded modules against the modules themselves, at random sizes, failures included. The laws cover
 * the ops that have derivatives once more. */
#include "hlo/text/hlo_text.h"
#include "tests/support/padding.h"
#include "tests/transforms/laws.h"

#include <string.h>

typedef struct padding_case {
  const char *entry, *callees;
  const char *failure; /* Words of a status that some sizes give. Otherwise none may fail. */
} padding_case;

/* Few distinct values, so that there are ties. Scalars reach past the bounds on both sides. */
static hlo_literal *random_argument(uint64_t *seed, const hlo_shape *declared) {
  hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, declared->count);
  for (size_t i = 0; i < declared->count; i++)
    elements[i] = random_argument(seed, declared->elements[i]);
  if (shape_is_tuple(declared)) return literal_tuple(elements, declared->count);
  hlo_shape actual = *declared;
  for (int d = 0; d < actual.rank; d++)
    if (dim_is_dynamic(declared, d) && random_bits(seed) % 4)
      actual.dims[d] = random_between(seed, 0, actual.dims[d]);
  hlo_literal *x = literal_new(&actual);
  for (int64_t i = 0; i < shape_element_count(&actual); i++) {
    int64_t value = actual.type == HLO_PRED ? random_between(seed, 0, 1)
                                            : random_between(seed, -2, actual.rank ? 4 : 7);
    literal_set(x, i, scalar_convert(HLO_S64, actual.type, (scalar){.s = value}));
  }
  return x;
}

static const char *literal_string(const hlo_literal *literal) {
  text out = {.memory = scratch()};
  if (literal) print_literal(&out, literal);
  return literal ? text_string(&out) : "a failure";
}

static hlo_literal *result_or_null(hlo_engine engine, const hlo_module *module,
                                   const hlo_literal *arguments) {
  hlo_literal *result = NULL;
  hlo_error *error = run_on(engine, module, arguments->elements, arguments->shape.count, &result);
  if (hlo_error_code(error) != HLO_RUN_FAILED) raise_if(error);
  hlo_error_free(error);
  return result ? literal_adopt(result) : NULL;
}

static void check_case(const hlo_module *module, const char *failure) {
  enum { TRIALS = 60 };
  const hlo_module *padded = padded_module(module);
  size_t count = module->entry->parameter_count, failures = 0, named = 0;
  hlo_literal **arguments = NEW_ARRAY(scratch(), hlo_literal *, count);
  for (uint64_t trial = 0, seed = 1; trial < TRIALS; trial++) {
    for (size_t i = 0; i < count; i++)
      arguments[i] = random_argument(&seed, module->entry->parameters[i]->shape);
    hlo_literal *given = literal_tuple(arguments, count);
    hlo_literal *want = result_or_null(HLO_ENGINE_REFERENCE, module, given);
    hlo_literal *results = result_or_null(trial % 2 ? HLO_ENGINE_FAST : HLO_ENGINE_REFERENCE,
                                          padded, padded_arguments(module, given));
    if (!results) fail(HLO_RUN_FAILED, "the padded module failed");
    hlo_literal *got = unpadded_result(module, results);
    if (!got != !want || (got && !literals_close(got, want, 1e-9)))
      fail(HLO_RUN_FAILED, "on %s\n got  %s\n want %s", literal_string(given), literal_string(got),
           literal_string(want));
    int32_t status = (int32_t)literal_get(results->elements[results->shape.count - 1], 0).s;
    failures += !got;
    named += !got && failure && strstr(hlo_status_message(padded, status), failure);
  }
  if (failure ? !named || failures == TRIALS : failures)
    fail(HLO_RUN_FAILED, "%zu runs failed, %zu of them as expected", failures, named);
}

static void expect_padding(const padding_case *cases, size_t count) {
  for (const padding_case *about = cases; about < cases + count; about++) {
    hlo_module *module = module_around(about->entry, about->callees);
    trap attempt;
    TRY (attempt) check_case(module, about->failure);
    hlo_error *error = trap_end(&attempt);
    cr_expect(!error, "%.300s\n%.1500s", about->entry, hlo_error_message(error));
    hlo_error_free(error);
    hlo_module_release(module);
  }
}

#define PADS(name, ...)                                                                            \
  Test(padding, name) {                                                                            \
    const padding_case cases[] = {__VA_ARGS__};                                                    \
    expect_padding(cases, COUNT_OF(cases));                                                        \
  }

#define X "x = f64[<=4,<=5] parameter(0);"
#define XY X "y = f64[<=4,<=5] parameter(1);"
#define X_AT X "i = s32[] parameter(1); j = s64[] parameter(2);"

PADS(elementwise, {XY "a = add(x, y); b = multiply(a, x); ROOT c = subtract(y, b)"},
     {X "y = f64[4,5] parameter(1); p = compare(x, y), direction=LT; ROOT s = select(p, y, x)"},
     {X "y = f64[<=4,5] parameter(1); z = f64[4,<=5] parameter(2); ROOT c = clamp(x, y, z)"},
     {XY "ROOT m = map(x, y), to_apply=less"},
     {XY "ROOT a = add(x, y), frontend_attributes={dynhlo_sizes=\"broadcast\"}", NULL,
      "must be equal"},
     {"x = s32[<=2] parameter(0); l = s32[] constant(-1); h = s32[] constant(4);"
      "ROOT c = clamp(l, x, h), frontend_attributes={dynhlo_check=\"{0} is below {1}\"}",
      NULL, "? is below -1"},
     {"x = u8[<=3,<=4] parameter(0); ROOT y = u32[<=3] bitcast-convert(x)"})

PADS(sizes,
     {X_AT "a = set-dimension-size(x, i), dimensions={0}; e = exponential(a);"
           "ROOT b = set-dimension-size(e, j), dimensions={1}",
      NULL, "is above its bound"},
     {X_AT "ROOT r = f64[<=5,<=4] dynamic-reshape(x, i, j)", NULL, "is above its bound"},
     {"x = f64[<=4,<=3,2] parameter(0); i = s32[] parameter(1); two = s32[] constant(2);"
      "ROOT r = f64[<=12,2] dynamic-reshape(x, i, two)"},
     {X "ROOT r = f64[<=20] reshape(x)"}, {X "ROOT r = f64[2,<=2,1,<=5] reshape(x)"},
     {X "ROOT r = f64[2,<=5,2] reshape(x)"},
     {"x = f64[<=1,<=3,<=1] parameter(0); ROOT r = f64[<=3] reshape(x)"},
     {"x = f64[<=1,3] parameter(0); ROOT r = f64[3] reshape(x)"},
     {"x = f64[<=0,<=3] parameter(0); ROOT r = f64[<=3,0] reshape(x)"},
     {"c = f64[<=4] constant({1, 2, 3, 4}); x = f64[<=4] parameter(0); ROOT a = add(c, x)"})

PADS(movement, {X "ROOT r = reverse(x), dimensions={0,1}"},
     {XY "z = f64[4,2] parameter(2); ROOT c = concatenate(z, x, z, z, y, z), dimensions={1}"},
     {X "v = f64[] parameter(1); ROOT p = pad(x, v), padding=1_2_1x-2_1_0"},
     {X "v = f64[] constant(0); p = pad(x, v), padding=-1_-1_1x2_-1_2; ROOT t = tuple(p, x)"},
     {X "a = slice(x), slice={[1:4:2], [2:3]}; b = slice(x), slice={[0:1], [1:5]};"
        "ROOT t = tuple(a, b)"},
     {X_AT "ROOT s = dynamic-slice(x, i, j), dynamic_slice_sizes={2,5}"},
     {X_AT "ROOT s = dynamic-slice(x, i, j), dynamic_slice_sizes={1,3}"},
     {X_AT "u = f64[2,1] parameter(3); ROOT s = dynamic-update-slice(x, u, i, j)"},
     {X_AT "u = f64[<=3,<=5] parameter(3); ROOT s = dynamic-update-slice(x, u, i, j)"},
     {X_AT "u = f64[4,<=2] parameter(3); ROOT s = dynamic-update-slice(x, u, i, j)"})

#define SCATTER(indices, updates, numbers)                                                         \
  {                                                                                                \
    X "i = " indices " parameter(1); u = " updates " parameter(2);"                                \
      "ROOT s = scatter(x, i, u), to_apply=less, " numbers                                         \
  }

PADS(indexing,
     {X "i = s8[<=3,<=2] parameter(1); ROOT g = gather(x, i), offset_dims={0},"
        "collapsed_slice_dims={0}, start_index_map={1,0}, index_vector_dim=1, slice_sizes={1,3}"},
     {X "i = u64[<=3] parameter(1); ROOT g = gather(x, i), offset_dims={1,2},"
        "collapsed_slice_dims={}, start_index_map={0}, index_vector_dim=1, slice_sizes={2,5}"},
     {X "i = s32[2,<=4] parameter(1); ROOT g = gather(x, i), offset_dims={},"
        "collapsed_slice_dims={1}, start_index_map={1}, operand_batching_dims={0},"
        "start_indices_batching_dims={1}, index_vector_dim=2, slice_sizes={1,1}"},
     SCATTER("s32[<=3]", "f64[<=3,5]",
             "update_window_dims={1}, inserted_window_dims={0},"
             "scatter_dims_to_operand_dims={0}, index_vector_dim=1"),
     SCATTER("u8[<=3]", "f64[<=3,2]",
             "update_window_dims={1}, inserted_window_dims={0},"
             "scatter_dims_to_operand_dims={0}, index_vector_dim=1"),
     SCATTER("s64[2,<=3]", "f64[<=2,<=3,<=3]",
             "update_window_dims={0,2}, inserted_window_dims={},"
             "scatter_dims_to_operand_dims={1,0}, index_vector_dim=0"),
     SCATTER("s32[<=3,0]", "f64[<=3,2]",
             "update_window_dims={1}, inserted_window_dims={1},"
             "scatter_dims_to_operand_dims={}, index_vector_dim=1"),
     SCATTER("s32[<=2,<=4]", "f64[<=2,<=4,<=2]",
             "update_window_dims={2}, inserted_window_dims={}, input_batching_dims={0},"
             "scatter_indices_batching_dims={1}, scatter_dims_to_operand_dims={1},"
             "index_vector_dim=2"))

#define PAIRS                                                                                      \
  "pairs {;a = f64[] parameter(0); b = f64[] parameter(1); c = f64[] parameter(2);"                \
  "d = f64[] parameter(3); s = add(a, c); m = maximum(b, d); ROOT t = tuple(s, m);};"              \
  "first {;a = f64[] parameter(0); b = f64[] parameter(1); c = f64[] parameter(2);"                \
  "d = f64[] parameter(3); ROOT l = compare(a, b), direction=LT;}"

PADS(reductions, {X "v = f64[] parameter(1); ROOT r = reduce(x, v), dimensions={0}, to_apply=sum"},
     {X "v = f64[] parameter(1); ROOT r = reduce(x, v), dimensions={0,1}, to_apply=less"},
     {XY "v = f64[] parameter(2); ROOT r = reduce(x, y, v, v), dimensions={1}, to_apply=pairs",
      PAIRS},
     {X "v = f64[] parameter(1); ROOT r = reduce-window(x, v), to_apply=less,"
        "window={size=2x3 stride=1x2 pad=1_0x-1_3 lhs_dilate=2x1 rhs_dilate=1x2}"},
     {X "s = f64[<=2,<=6] parameter(1); v = f64[] parameter(2);"
        "ROOT r = select-and-scatter(x, s, v), select=lt, scatter=less,"
        "window={size=2x2 stride=2x1 pad=0_1x1_1}"},
     {XY "ROOT s = sort(x, y), dimensions={0}, to_apply=first", PAIRS},
     {X "ROOT t = topk(x), k=3, largest=true"},
     {"x = u8[<=5] parameter(0); ROOT t = topk(x), k=3, largest=false"},
     {"x = f8e4m3fn[<=5] parameter(0); ROOT t = topk(x), k=2, largest=true"})

PADS(products,
     {XY "ROOT d = dot(x, y), lhs_batch_dims={0}, rhs_batch_dims={0}, lhs_contracting_dims={1},"
         "rhs_contracting_dims={1}"},
     {X "w = f64[<=3,<=5,2] parameter(1); g = s32[<=3] parameter(2);"
        "ROOT d = ragged-dot(x, w, g), lhs_contracting_dims={1}, rhs_contracting_dims={1},"
        "lhs_ragged_dims={0}, rhs_group_dims={0}"},
     {"x = f64[<=2,<=6,<=2] parameter(0); w = f64[<=3,<=2,<=2] parameter(1);"
      "ROOT c = convolution(x, w), dim_labels=b0f_0io->b0f,"
      "window={size=3 stride=2 pad=1_-1 lhs_dilate=2 rhs_reversal=1}",
      NULL, "is above its bound"},
     {"x = c128[<=2,<=4] parameter(0); ROOT f = fft(x), fft_type=FFT, fft_length={4}"})

#define CONVOLUTION_GRADIENTS(padding)                                                             \
  {"n = s32[3] parameter(0); g = f64[<=2,<=2,2] parameter(1); w = f64[<=3,2,2] parameter(2);"      \
   "ROOT c = f64[<=2,<=3,2] custom-call(n, g, w), dim_labels=b0f_0oi->b0f,"                        \
   "window={size=3 lhs_dilate=2}, custom_call_target=\"DynamicConvolutionInputGrad\","             \
   "padding_type=" padding,                                                                        \
   NULL, "is above its bound"},                                                                    \
  {                                                                                                \
    "x = f64[<=2,<=7,2] parameter(0); g = f64[<=2,<=3,2] parameter(1);"                            \
    "ROOT c = f64[3,2,2] custom-call(x, g), dim_labels=f0b_i0o->0bf,"                              \
    "window={size=3 rhs_dilate=2}, custom_call_target=\"DynamicConvolutionKernelGrad\","           \
    "padding_type=" padding                                                                        \
  }

PADS(targets, CONVOLUTION_GRADIENTS("PADDING_SAME"), CONVOLUTION_GRADIENTS("PADDING_VALID"),
     {X "s = f64[<=2,<=3] parameter(1); v = f64[] constant(0);"
        "ROOT r = f64[<=4,<=5] custom-call(x, s, v), called_computations={ge, sum},"
        "window={size=3x3 stride=2x2}, custom_call_target=\"DynamicSelectAndScatterSamePadding\""},
     {"n = s32[] parameter(0); ROOT b = s32[] custom-call(n), custom_call_target=\"SetBound\","
      "literal=s32[] 4",
      NULL, "the value ? is above its bound 4"},
     {"p = pred[] parameter(0); n = s32[] constant(3); a = () custom-call(p, n),"
      "custom_call_target=\"shape_assertion\", backend_config=\"not {0}\"; ROOT t = tuple(p, a)",
      NULL, "not 3"},
     {X "ROOT g = f64[<=4,<=5] custom-call(x), custom_call_target=\"cpu_lgamma_ffi\""})

#define STATE "(s32[], f64[<=6], f64[<=6])"
#define TAKE_STATE                                                                                 \
  "{;t = " STATE " parameter(0); i = get-tuple-element(t), index=0;"                               \
  "a = get-tuple-element(t), index=1; b = get-tuple-element(t), index=2;"                          \
  "n = get-dimension-size(a), dimensions={0}; one = s32[] constant(1); zero = s32[] constant(0);"  \
  "left = subtract(i, one); more = add(n, one);"
#define COUNT_DOWN "again " TAKE_STATE "ROOT p = compare(i, zero), direction=GT;};"
#define LOOP                                                                                       \
  "i = s32[] parameter(0); x = f64[<=6] parameter(1); y = f64[<=6] parameter(2);"                  \
  "t = tuple(i, x, x); w = while(t), condition=again, body=step; u = tuple(i, x, y);"              \
  "v = while(u), condition=again, body=step; ROOT r = tuple(w, v)"

PADS(control, {LOOP, COUNT_DOWN "step " TAKE_STATE "s = add(a, b); ROOT r = tuple(left, s, b);}"},
     {LOOP, COUNT_DOWN "step " TAKE_STATE "e = cosine(a); ROOT r = tuple(left, b, e);}"},
     {LOOP,
      COUNT_DOWN "step " TAKE_STATE "g = set-dimension-size(a, more), dimensions={0};"
                 "e = cosine(g); ROOT r = tuple(left, e, a);}",
      "above its bound"},
     /* Only a failed check ends this one. */
     {LOOP,
      COUNT_DOWN "step " TAKE_STATE "g = set-dimension-size(a, more), dimensions={0};"
                 "ROOT r = tuple(i, g, b);}",
      "above its bound"},
     {LOOP,
      "again " TAKE_STATE "g = set-dimension-size(a, i), dimensions={0};"
      "m = get-dimension-size(g), dimensions={0}; ROOT p = compare(m, zero), direction=GT;};"
      "step " TAKE_STATE "s = subtract(n, i); ROOT r = tuple(zero, b, a);}",
      "above its bound"},
     {"k = s32[] parameter(0); i = s32[] parameter(1); x = f64[<=6] parameter(2);"
      "y = f64[<=6] parameter(3); t = tuple(i, x, y);"
      "ROOT c = conditional(k, t, t, t), branch_computations={same, grow, swap}",
      "same " TAKE_STATE "ROOT r = tuple(a, b);};"
      "swap " TAKE_STATE "e = cosine(b); ROOT r = tuple(e, b);};"
      "grow " TAKE_STATE "g = set-dimension-size(a, more), dimensions={0}; ROOT r = tuple(g, b);}",
      "above its bound"})

static hlo_error *padding_error(const char *entry) {
  hlo_module *module = module_around(entry, NULL);
  trap attempt;
  TRY (attempt) padded_module(module);
  hlo_module_release(module);
  return trap_end(&attempt);
}

Test(padding, refusals_name_the_op_and_the_remedy) {
  FAILS(padding_error(X "ROOT mine = f64[] custom-call(x), custom_call_target=\"mine\""),
        "mine = custom-call");
  FAILS(padding_error("ROOT mine = f64[<=2] custom-call(), custom_call_target=\"mine\""),
        "static arrays, and their sizes");
  FAILS(padding_error("n = s32[] parameter(0); i = s32[1073741824] iota(), iota_dimension=0;"
                      "ROOT cut = set-dimension-size(i, n), dimensions={0}"),
        "limit the size where it is computed");
  OK(padding_error("x = f64[2] parameter(0); ROOT c = f64[] custom-call(x), "
                   "custom_call_target=\"mine\""));
}

Test(padding, sizes_out_of_range_give_status_1) {
  hlo_module *module = module_around("x = f64[<=2,1] parameter(0); ROOT n = negate(x)", NULL),
             *padded;
  hlo_builder *b = hlo_builder_new("padded", NULL);
  OK(hlo_build_module(b, hlo_padded(b, hlo_import(b, module)), &padded));
  const char *x = "f64[2,1] {{1}, {2}}";
  EXPECT_RUN(padded, ARGS(x, "s32[2] {1, 1}"), "(f64[2,1] {{-1}, {0}}, s32[2] {1, 1}, s32[] 0)", 0);
  EXPECT_RUN(padded, ARGS(x, "s32[2] {3, 1}"), "(f64[2,1] {{-1}, {-2}}, s32[2] {2, 1}, s32[] 1)",
             0);
  EXPECT_RUN(padded, ARGS(x, "s32[2] {2, 0}"), "(f64[2,1] {{-1}, {-2}}, s32[2] {2, 1}, s32[] 1)",
             0);
  cr_expect(strstr(hlo_status_message(padded, 1), "a size of an argument"));
  cr_expect_null(hlo_status_message(padded, 0));
  cr_expect_null(hlo_status_message(padded, 2));
  hlo_builder_free(b);
  hlo_module_release(padded);
  hlo_module_release(module);
}

static void expect_padded_text(const char *hlo, const char *const *words, size_t count) {
  hlo_module *module = module_of(hlo), *padded;
  hlo_builder *b = hlo_builder_new("padded", NULL);
  OK(hlo_build_module(b, hlo_padded(b, hlo_import(b, module)), &padded));
  hlo_builder_free(b);
  hlo_module_release(module);
  char *written;
  OK(hlo_module_write(padded, HLO_FORMAT_TEXT, &written, NULL));
  for (size_t i = 0; i < count; i++)
    cr_expect(strstr(written, words[i]), "no %s in\n%s", words[i], written);
  hlo_free(written);
  hlo_module_release(padded);
}

Test(padding, keeps_what_xla_needs_to_call_a_target_and_to_count_devices) {
  const char *words[] = {"replica_count=2",
                         "f32[2,3]{0,1} custom-call(",
                         "operand_layout_constraints={f32[2,3]{0,1}}",
                         "api_version=API_VERSION_STATUS_RETURNING",
                         "output_to_operand_aliasing={{}: (0, {})}",
                         "frontend_attributes={k=\"v\"}",
                         "(f32[5,4,4]{1,2,0}, s32[5]{0}) custom-call(",
                         "operand_layout_constraints={f32[5,4,4]{1,2,0}}",
                         "api_version=API_VERSION_TYPED_FFI"};
  expect_padded_text(
      "HloModule m, replica_count=2\nENTRY e {\n x = f32[2,3] parameter(0)\n"
      "y = f32[5,<=4,<=4] parameter(1)\n"
      "c = f32[2,3]{0,1} custom-call(x), custom_call_target=\"mine\", "
      "operand_layout_constraints={f32[2,3]{0,1}}, api_version=API_VERSION_STATUS_RETURNING, "
      "output_to_operand_aliasing={{}: (0, {})}, frontend_attributes={k=\"v\"}\n"
      "l = (f32[5,<=4,<=4], s32[5]) custom-call(y), custom_call_target=\"lapack_spotrf_ffi\", "
      "backend_config={uplo = 76 : ui8}\nROOT t = tuple(c, l)\n}",
      words, COUNT_OF(words));
}

Test(padding, takes_constants_whose_elements_were_left_out) {
  const char *words[] = {"f32[3] constant({...})", "s32[] constant({...})"};
  expect_padded_text("ENTRY e {\n x = f32[<=3] parameter(0)\n w = f32[3] constant({...})\n"
                     "n = s32[] constant({...})\n m = multiply(x, w)\n"
                     "ROOT s = set-dimension-size(m, n), dimensions={0}\n}",
                     words, COUNT_OF(words));
}

static size_t count_masks(const hlo_module *module) {
  size_t count = 0;
  for (size_t c = 0; c < module->computation_count; c++)
    for (size_t i = 0; i < module->computations[c]->op_count; i++) {
      const hlo_op *op = module->computations[c]->ops[i];
      count += op->opcode == OP_SELECT && op->shape->rank;
    }
  return count;
}

Test(padding, a_chain_masks_once) {
  hlo_module *module =
      module_around(X "z = f64[] constant(0); s = reduce(x, z), dimensions={0,1}, to_apply=sum;"
                      "m = multiply(x, x); t = transpose(m), dimensions={1,0};"
                      "q = reduce(t, z), dimensions={0,1}, to_apply=sum; ROOT r = tuple(s, q, t)",
                    NULL);
  trap attempt;
  TRY (attempt) cr_expect_eq(count_masks(padded_module(module)), 1);
  OK(trap_end(&attempt));
  hlo_module_release(module);
}
