/* Batch normalization, in double precision. */
#include "interp/reference/static_ops.h"

#include <math.h>

typedef struct feature_layout {
  int64_t elements, features, stride;
  double per_feature; /* How many elements each feature has. */
} feature_layout;

static feature_layout features_of(const static_op *task) {
  const hlo_shape *shape = task->shape;
  int axis = (int)task->op->batch_norm.feature_index;
  int64_t stride = size_between(shape, axis + 1, shape->rank);
  return (feature_layout){shape_element_count(shape), shape->dims[axis], stride,
                          (double)(size_between(shape, 0, axis) * stride)};
}

/* The feature that an element belongs to. Every loop over elements counts its work here. */
static int64_t visit(const static_op *task, const feature_layout *all, int64_t element) {
  run_spend(task->run, 1);
  return element / all->stride % all->features;
}

static double operand_at(const static_op *task, size_t operand, int64_t offset) {
  return literal_get(task->operands[operand], offset).f;
}

static hlo_literal *zero_per_feature(const feature_layout *all) {
  hlo_shape shape = shape_array(HLO_F64, &all->features, 1);
  return literal_zeros(&shape);
}

static double deviation(const static_op *task, const hlo_literal *variance, int64_t feature) {
  return sqrt(literal_get(variance, feature).f + task->op->batch_norm.epsilon);
}

/* Operands: x, scale, offset. */
static hlo_literal *normalized(const static_op *task, const hlo_literal *mean,
                               const hlo_literal *variance) {
  feature_layout all = features_of(task);
  hlo_literal *result = literal_new(task->shape);
  for (int64_t i = 0; i < all.elements; i++) {
    int64_t f = visit(task, &all, i);
    double centered = operand_at(task, 0, i) - literal_get(mean, f).f;
    double value = centered / deviation(task, variance, f) * operand_at(task, 1, f);
    literal_set(result, i, (scalar){.f = value + operand_at(task, 2, f)});
  }
  return result;
}

static hlo_literal *with_statistics(const static_op *task, hlo_literal *array, hlo_literal *first,
                                    hlo_literal *second) {
  const hlo_shape *const *declared = task->op->shape->elements;
  hlo_literal *results[] = {array, array_converted(task->run, first, declared[1]->type),
                            array_converted(task->run, second, declared[2]->type)};
  return literal_tuple(results, COUNT_OF(results));
}

hlo_literal *static_batch_norm_inference(const static_op *task) {
  return normalized(task, task->operands[3], task->operands[4]);
}

hlo_literal *static_batch_norm_training(const static_op *task) {
  feature_layout all = features_of(task);
  hlo_literal *means = zero_per_feature(&all), *variances = zero_per_feature(&all);
  double *mean = means->data, *variance = variances->data;
  for (int64_t i = 0; i < all.elements; i++) mean[visit(task, &all, i)] += operand_at(task, 0, i);
  for (int64_t f = 0; f < all.features; f++) mean[f] /= all.per_feature;
  for (int64_t i = 0; i < all.elements; i++) {
    int64_t f = visit(task, &all, i);
    double centered = operand_at(task, 0, i) - mean[f];
    variance[f] += centered * centered;
  }
  for (int64_t f = 0; f < all.features; f++) variance[f] /= all.per_feature;
  return with_statistics(task, normalized(task, means, variances), means, variances);
}

hlo_literal *static_batch_norm_grad(const static_op *task) {
  enum { X, SCALE, MEAN, VARIANCE, GRADIENT };
  feature_layout all = features_of(task);
  hlo_literal *scales = zero_per_feature(&all), *offsets = zero_per_feature(&all);
  double *scale_gradient = scales->data, *offset_gradient = offsets->data;
  for (int64_t i = 0; i < all.elements; i++) {
    int64_t f = visit(task, &all, i);
    double spread = deviation(task, task->operands[VARIANCE], f);
    double normal = (operand_at(task, X, i) - operand_at(task, MEAN, f)) / spread;
    scale_gradient[f] += operand_at(task, GRADIENT, i) * normal;
    offset_gradient[f] += operand_at(task, GRADIENT, i);
  }
  hlo_literal *result = literal_new(task->shape);
  for (int64_t i = 0; i < all.elements; i++) {
    int64_t f = visit(task, &all, i);
    double spread = deviation(task, task->operands[VARIANCE], f);
    double normal = (operand_at(task, X, i) - operand_at(task, MEAN, f)) / spread;
    double through_statistics = (offset_gradient[f] + normal * scale_gradient[f]) / all.per_feature;
    double own = operand_at(task, GRADIENT, i) - through_statistics;
    literal_set(result, i, (scalar){.f = own * operand_at(task, SCALE, f) / spread});
  }
  return with_statistics(task, result, scales, offsets);
}
