#include "tests/robustness/programs.h"

#include "hlo/base/trap.h"

#include <math.h>
#include <stdlib.h>

const char pooled_layer[] =
    "sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = add(a, b) }\n"
    "more { s = (s32[], f32[<=4096,64]) parameter(0) i = get-tuple-element(s), index=0\n"
    "  n = s32[] constant(3) ROOT c = compare(i, n), direction=LT }\n"
    "twice { s = (s32[], f32[<=4096,64]) parameter(0) i = get-tuple-element(s), index=0\n"
    "  x = get-tuple-element(s), index=1 one = s32[] constant(1) j = add(i, one) y = add(x, x)\n"
    "  ROOT t = tuple(j, y) }\n"
    "ENTRY main { x = f32[<=4096,64] parameter(0) one = f32[] constant(1) zero = f32[] "
    "constant(0)\n"
    "  w = f32[64,64] broadcast(one), dimensions={} i = s32[] constant(0)\n"
    "  y = dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0} z = tanh(y) s = tuple(i, "
    "z)\n"
    "  loop = while(s), condition=more, body=twice out = get-tuple-element(loop), index=1\n"
    "  ROOT total = reduce(out, zero), dimensions={0,1}, to_apply=sum }";

bool pooled_layer_is_right(const hlo_executable *executable, int64_t rows,
                           const hlo_run_options *options, hlo_error **error) {
  float *data = malloc((size_t)(rows + 1) * WIDTH * sizeof *data);
  for (int64_t i = 0; i < rows * WIDTH; i++) data[i] = 1.0F / WIDTH;
  hlo_literal *argument, *result = NULL;
  *error = hlo_literal_wrap(HLO_F32, (int64_t[]){rows, WIDTH}, 2, data, NULL, NULL, &argument);
  if (!*error) *error = hlo_run(executable, &argument, 1, options, &result);
  double want = 8 * tanh(1) * (double)rows * WIDTH;
  bool right = result && fabs(*(const float *)hlo_literal_data(result) - want) <= 1e-4 * want;
  hlo_literal_release(result);
  hlo_literal_release(argument);
  free(data);
  return right;
}

const char cached_layer[] =
    "HloModule m, buffer_donor={ (0, {}) }, input_output_alias={ {1}: (1, {}, may-alias) }\n"
    "ENTRY main { cache = f32[2,<=999,64] parameter(0) x = f32[64,64] parameter(1)\n"
    "  w = f32[64,64] parameter(2) n = get-dimension-size(cache), dimensions={1}\n"
    "  f = f32[] convert(n) row = f32[2,1,64] broadcast(f), dimensions={}\n"
    "  more = concatenate(cache, row), dimensions={1}\n"
    "  y = dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={1} z = add(x, y)\n"
    "  ROOT t = tuple(more, z) }";

hlo_error *identity_weights(hlo_literal **weights) {
  void *data;
  hlo_error *error = hlo_literal_allocate(HLO_F32, (int64_t[]){WIDTH, WIDTH}, 2, &data, weights);
  for (int i = 0; !error && i < WIDTH * WIDTH; i++) ((float *)data)[i] = (float)!(i % (WIDTH + 1));
  return error;
}

static hlo_error *check_served(hlo_literal *const *state, int steps) {
  const float *cache = hlo_literal_data(state[0]), *x = hlo_literal_data(state[1]);
  if (!cache) return error_out_of_memory();
  int64_t length = hlo_shape_dims(hlo_literal_shape(state[0]))[1];
  bool right = length >= steps;
  for (int64_t i = 0; i < 2 * length * WIDTH; i++) right &= (int64_t)cache[i] == i / WIDTH % length;
  for (int i = 0; i < WIDTH * WIDTH; i++) right &= x[i] == (float)(1 << steps);
  return right ? NULL : hlo_error_new(HLO_RUN_FAILED, "the results are wrong");
}

hlo_error *serve_cached_layer(const hlo_executable *executable, hlo_literal *weights,
                              const hlo_literal *start, hlo_literal **end) {
  enum { STEPS = 5 };
  hlo_literal *state[] = {hlo_literal_retain(start), NULL, weights}, *result;
  hlo_error *error = hlo_literal_put(HLO_F32, (int64_t[]){WIDTH, WIDTH}, 2, &(float){1},
                                     (int64_t[]){0, 0}, &state[1]);
  if (!error && !start) error = hlo_literal_new(HLO_F32, (int64_t[]){2, 0, WIDTH}, 3, NULL, state);
  for (int step = 0; step < STEPS && !error; step++) {
    error = hlo_run_donating(executable, state, 3, NULL, &result);
    for (size_t i = 0; i < 2 && !error; i++)
      state[i] = hlo_literal_retain(hlo_literal_tuple_element(result, i));
    hlo_literal_release(result);
  }
  if (!error) error = check_served(state, STEPS);
  if (!error && end) *end = hlo_literal_retain(state[0]);
  hlo_literal_release(state[0]);
  hlo_literal_release(state[1]);
  return error;
}

hlo_executable *compiled(const char *text, hlo_engine engine) {
  hlo_module *module = module_of(text);
  hlo_compile_options options = {.struct_size = sizeof options, .engine = engine, .threads = 3};
  hlo_executable *executable;
  OK(hlo_compile(module, &options, &executable));
  hlo_module_release(module);
  return executable;
}
