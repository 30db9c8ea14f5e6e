#include "tests/robustness/programs.h"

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

hlo_executable *compiled(const char *text, hlo_engine engine) {
  hlo_module *module = module_of(text);
  hlo_compile_options options = {.struct_size = sizeof options, .engine = engine, .threads = 3};
  hlo_executable *executable;
  OK(hlo_compile(module, &options, &executable));
  hlo_module_release(module);
  return executable;
}
