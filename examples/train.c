/* Trains a two-layer classifier on batches of any size, with one compiled module. */
#include <dynhlo/dynhlo.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ROWS = 64, INPUTS = 2, HIDDEN = 16, CLASSES = 3, WEIGHTS = 3, STEPS = 400 };

static const char *const parameter_shapes[] = {"f32[2,16]", "f32[16]", "f32[16,3]", "f32[<=64,2]",
                                               "s32[<=64]"};

static void check(hlo_error *error) {
  if (!error) return;
  fprintf(stderr, "%s\n", hlo_error_message(error));
  exit(1);
}

static void add_parameters(hlo_builder *b, hlo_op **p) {
  for (int i = 0; i < WEIGHTS + 2; i++)
    p[i] = hlo_parameter(b, i, hlo_shape_of(b, parameter_shapes[i]), NULL);
}

/* (weights..., points, labels) -> the mean cross-entropy. */
static const hlo_computation *loss_function(hlo_builder *parent) {
  hlo_builder *b = hlo_builder_new("loss", parent);
  hlo_op *p[WEIGHTS + 2];
  add_parameters(b, p);
  hlo_op *points = p[WEIGHTS], *labels = p[WEIGHTS + 1];
  hlo_op *logits = hlo_dot(b, hlo_tanh(b, hlo_add(b, hlo_dot(b, points, p[0]), p[1])), p[2]);

  const int64_t rows[] = {0}, classes[] = {1};
  hlo_op *is_label = hlo_eq(b, hlo_broadcast_like(b, labels, logits, rows),
                            hlo_iota(b, hlo_shape_of(b, "s32[3]"), 0));
  hlo_op *own = hlo_select(b, is_label, logits, hlo_constant_float(b, HLO_F32, 0));
  hlo_op *losses = hlo_sub(b, hlo_log(b, hlo_reduce_by(b, hlo_exp(b, logits), "add", classes, 1)),
                           hlo_reduce_by(b, own, "add", classes, 1));
  hlo_op *count = hlo_convert_element_type(b, hlo_get_dimension_size(b, points, 0), HLO_F32);
  return hlo_build_computation(b, hlo_div(b, hlo_reduce_by(b, losses, "add", rows, 1), count));
}

/* (weights..., points, labels) -> (loss, better weights...). */
static hlo_executable *training_step(void) {
  hlo_builder *b = hlo_builder_new("step", NULL);
  hlo_derivative_options by_weights = {
      .struct_size = sizeof by_weights, .wrt = (int64_t[]){0, 1, 2}, .wrt_count = WEIGHTS};
  hlo_op *p[WEIGHTS + 2], *results[1 + WEIGHTS];
  add_parameters(b, p);
  hlo_op *loss_and_gradients =
      hlo_call(b, hlo_grad(b, loss_function(b), &by_weights), p, WEIGHTS + 2);
  results[0] = hlo_get_tuple_element(b, loss_and_gradients, 0);
  for (int i = 0; i < WEIGHTS; i++) {
    hlo_op *gradient = hlo_get_tuple_element(b, loss_and_gradients, 1 + i);
    results[1 + i] = hlo_sub(b, p[i], hlo_mul(b, gradient, hlo_constant_float(b, HLO_F32, 0.3)));
  }

  hlo_module *module;
  hlo_executable *executable;
  check(hlo_build(b, hlo_tuple(b, results, 1 + WEIGHTS), &module));
  check(hlo_compile(module, NULL, &executable));
  hlo_module_release(module);
  hlo_builder_free(b);
  return executable;
}

static hlo_literal *random_array(const int64_t *dims, size_t rank) {
  float values[MOST_ROWS * INPUTS];
  for (size_t i = 0; i < sizeof values / sizeof *values; i++)
    values[i] = (float)(2.0 * rand() / RAND_MAX - 1);
  hlo_literal *array;
  check(hlo_literal_new(HLO_F32, dims, rank, values, &array));
  return array;
}

/* A point's class is the third of the plane that it lies in. */
static hlo_literal *labels_of(const hlo_literal *points, int64_t rows) {
  const float *xy = hlo_literal_data(points);
  int32_t classes[MOST_ROWS];
  for (int64_t i = 0; i < rows; i++) {
    float angle = atan2f(xy[2 * i + 1], xy[2 * i]);
    classes[i] = (angle > -1.05f) + (angle > 1.05f);
  }
  hlo_literal *labels;
  check(hlo_literal_new(HLO_S32, &rows, 1, classes, &labels));
  return labels;
}

int main(void) {
  hlo_executable *step = training_step();
  hlo_literal *arguments[WEIGHTS + 2] = {random_array((int64_t[]){INPUTS, HIDDEN}, 2),
                                         random_array((int64_t[]){HIDDEN}, 1),
                                         random_array((int64_t[]){HIDDEN, CLASSES}, 2)};
  double mean_loss[STEPS / 50] = {0};
  for (int i = 0; i < STEPS; i++) {
    int64_t rows = 1 + rand() % MOST_ROWS;
    arguments[WEIGHTS] = random_array((int64_t[]){rows, INPUTS}, 2);
    arguments[WEIGHTS + 1] = labels_of(arguments[WEIGHTS], rows);
    hlo_literal *results;
    check(hlo_run(step, arguments, WEIGHTS + 2, NULL, &results));
    for (size_t k = 0; k < WEIGHTS + 2; k++) hlo_literal_release(arguments[k]);
    for (size_t k = 0; k < WEIGHTS; k++)
      arguments[k] = hlo_literal_retain(hlo_literal_tuple_element(results, 1 + k));
    mean_loss[i / 50] +=
        *(const float *)hlo_literal_data(hlo_literal_tuple_element(results, 0)) / 50;
    hlo_literal_release(results);
    if (i % 50 == 49)
      printf("step %3d, %2d rows: mean loss %.3f\n", i + 1, (int)rows, mean_loss[i / 50]);
  }
  for (size_t k = 0; k < WEIGHTS; k++) hlo_literal_release(arguments[k]);
  hlo_executable_release(step);
  return mean_loss[STEPS / 50 - 1] < mean_loss[0] / 2 ? 0 : 1;
}
