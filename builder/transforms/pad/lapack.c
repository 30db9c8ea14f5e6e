/* LAPACK's calls, on matrices that are extended so that the actual part factors as it would alone.
 */
#include "builder/transforms/pad/padding.h"

#include "interp/custom_calls/custom_call.h"
#include "interp/custom_calls/lapack.h"

#include <math.h>
#include <string.h>

/* Sizes are held by the letters of the routine's signature, and batch ones by their numbers. */
typedef struct factoring {
  padder *p;
  const hlo_op *op;
  lapack_problem problem;
  struct {
    hlo_op *size;
    int64_t bound;
  } named['z'];
} factoring;

static int name_of(const factoring *f, const char *word, int d) {
  int batch = f->problem.batch.rank;
  return d < batch ? d : lapack_size_name(&f->problem, word, d - batch);
}

static bool is_routine(const factoring *f, const char *name) {
  return strcmp(f->problem.routine->real_name, name) == 0;
}

static void tie_sizes(factoring *f, padded_list inputs) {
  padder *p = f->p;
  for (size_t i = 0; i < inputs.count; i++)
    for (int d = 0; d < inputs.at[i]->data->shape->rank; d++) {
      int name = name_of(f, f->problem.operands.at[i], d);
      hlo_op *size = size_along(p, inputs.at[i], d), *tied = f->named[name].size;
      int64_t bound = inputs.at[i]->data->shape->dims[d];
      if (tied && tied != size && f->op->size_checks)
        add_check(p, f->op, hlo_ne(p->b, tied, size), "sizes {0} and {1} must be equal",
                  (op_vector){(hlo_op *[]){tied, size}, 2, 2});
      f->named[name].size = tied ? scalar_op(p, OP_MINIMUM, tied, size) : size;
      f->named[name].bound = tied ? lesser(f->named[name].bound, bound) : bound;
    }
  if (!f->named['m'].size) f->named['m'] = f->named['n'];
  f->named['k'].size = scalar_op(p, OP_MINIMUM, f->named['m'].size, f->named['n'].size);
  f->named['k'].bound = lesser(f->named['m'].bound, f->named['n'].bound);
  f->named['p'].size = scalar_op(p, OP_SUBTRACT, f->named['n'].size, s32_constant(p->b, 1));
  f->named['p'].bound = greater(f->named['n'].bound - 1, 0);
}

static padded *fitted_operand(const factoring *f, padded *x, const char *word) {
  for (int d = 0; d < x->data->shape->rank; d++) {
    int name = name_of(f, word, d);
    x = resized(f->p, x, d, as_size(f->p, f->named[name].size, x->data->shape->dims[d]));
    x = rebounded(f->p, x, d, f->named[name].bound);
  }
  zeroed(f->p, x, UINT32_MAX);
  return x;
}

/* For each matrix, a value above all its eigenvalues, so that those of the padding come last. */
static hlo_op *above_eigenvalues(const factoring *f, hlo_op *a) {
  hlo_builder *b = f->p->b;
  int rows = a->shape->rank - 2;
  hlo_op *is_read = (lapack_option(f->op, "uplo") == 'L' ? hlo_ge : hlo_le)(
      b, positions_along(f->p, a->shape, HLO_S32, rows),
      positions_along(f->p, a->shape, HLO_S32, rows + 1));
  hlo_type real = type_real_of(a->shape->type);
  hlo_op *zero = zero_of(f->p, real), *magnitudes = hlo_select(b, is_read, hlo_abs(b, a), zero);
  hlo_op *limit = hlo_mul(b, hlo_reduce_by(b, magnitudes, "maximum", DIMS(rows, rows + 1)),
                          hlo_constant_int(b, real, 2 * a->shape->dims[rows]));
  limit = hlo_select(b, hlo_gt(b, limit, zero), limit, hlo_constant_int(b, real, 1));
  return converted(f->p->sk, limit, a->shape->type);
}

/* Zeros serve for the rest. */
static void extend_matrices(const factoring *f, padded_list x, op_vector operands) {
  padder *p = f->p;
  hlo_op *one = hlo_constant_int(p->b, f->problem.call.type, 1);
  int batch = f->problem.batch.rank;
  if (is_routine(f, "potrf")) {
    operands.at[0] = with_diagonal(p, x.at[0], one);
  } else if (is_routine(f, "syevd")) {
    operands.at[0] = with_diagonal(p, x.at[0], above_eigenvalues(f, operands.at[0]));
  } else if (is_routine(f, "gtsv")) {
    operands.at[1] = masked_with(p, x.at[1], only_dimension(batch), one);
    hlo_op *size = scalar_op(p, OP_SUBTRACT, f->named['m'].size, s32_constant(p->b, 1));
    padded *upper = resized(p, x.at[2], batch, as_size(p, size, f->named['m'].bound));
    operands.at[2] = zeroed(p, upper, UINT32_MAX);
  } else if (is_routine(f, "geev") || is_routine(f, "gees") || is_routine(f, "gehrd") ||
             is_routine(f, "sytrd")) {
    fail_at(f->op, HLO_UNSUPPORTED,
            "padding would mix with its matrix; make that static, and leave only batches dynamic");
  }
}

/* The singular vectors of zero can lean into padding, which has that singular value too. */
static void check_vectors(const factoring *f, const padded *vectors, int along) {
  padder *p = f->p;
  hlo_type real = type_real_of(vectors->data->shape->type);
  hlo_op *inside = presence(p, vectors, only_dimension(along));
  if (!inside) return;
  hlo_op *limit = hlo_constant_float(p->b, real, exp2(-type_table[real].mantissa_bits / 2.0));
  hlo_op *leans =
      hlo_and(p->b, hlo_gt(p->b, hlo_abs(p->b, vectors->data), limit), hlo_not(p->b, inside));
  add_check(p, f->op, both_hold(p, leans, presence(p, vectors, ~only_dimension(along))),
            "its matrix lacks the rank to tell singular vectors from padding; make it static",
            (op_vector){0});
}

static padded *fitted_result(const factoring *f, hlo_op *data, const char *word,
                             const hlo_shape *declared) {
  hlo_op *sizes[MAX_RANK];
  for (int d = 0; d < declared->rank; d++) {
    hlo_op *size = f->named[name_of(f, word, d)].size;
    size = checked_as_size(f->p, f->op, size, d, declared->dims[d]);
    if (!size) size = s32_constant(f->p->b, declared->dims[d]);
    sizes[d] = as_size(f->p, size, data->shape->dims[d]);
  }
  return padded_new(data, sizes, UINT32_MAX);
}

padded_list pad_lapack(padder *p, const equation *s, padded_list inputs) {
  hlo_op routine = target_is(op_target(s->op), LAPACK) ? *s->op : lapack_stand_in(s->op);
  factoring f = {.p = p, .op = &routine, .problem = lapack_read(&routine)};
  const lapack_words *words = &f.problem.results;
  int batch = f.problem.batch.rank;
  tie_sizes(&f, inputs);
  padded_list fitted = {0}, results = {0};
  op_vector operands = {0};
  uint32_t short_ones = 0;
  for (size_t i = 0; i < inputs.count; i++) {
    PUSH(scratch(), fitted, fitted_operand(&f, inputs.at[i], f.problem.operands.at[i]));
    APPEND(operands, fitted.at[i]->data);
    short_ones |= short_dimensions(fitted.at[i]);
  }
  if (short_ones >> batch) extend_matrices(&f, fitted, operands);

  const hlo_shape *shapes[LAPACK_MOST_ARRAYS];
  for (size_t i = 0; i < s->outputs.count; i++) {
    hlo_shape shape = shape_scalar(s->outputs.at[i]->shape->type);
    for (int d = 0; d < s->outputs.at[i]->shape->rank; d++)
      shape_append(&shape, f.named[name_of(&f, words->at[i], d)].bound, false);
    shapes[i] = shape_keep(scratch(), shape);
  }
  hlo_op call = static_prototype(p, s->op);
  call.shape = s->outputs.count > 1 ? shape_tuple(scratch(), shapes, s->outputs.count) : shapes[0];
  op_vector leaves = leaves_of(p->sk, builder_add_on(p->b, &call, operands.at, operands.count));
  if (short_ones >> batch && is_routine(&f, "getrf")) {
    /* The zero pivots of the padding are no failure. */
    hlo_op *is_own = hlo_le(p->b, leaves.at[2], f.named['k'].size);
    leaves.at[2] = hlo_select(p->b, is_own, leaves.at[2], zero_of(p, HLO_S32));
  }

  bool has_vectors =
      (is_routine(&f, "gesdd") || is_routine(&f, "gesvd")) && lapack_option(s->op, "mode") != 'N';
  for (size_t i = 0; i < s->outputs.count; i++) {
    const hlo_shape *declared = s->outputs.at[i]->shape;
    padded *x = fitted_result(&f, leaves.at[i], words->at[i], declared);
    if (has_vectors && (i == 2 || i == 3)) check_vectors(&f, x, batch + (i == 3));
    for (int d = 0; d < declared->rank; d++) x = rebounded(p, x, d, declared->dims[d]);
    PUSH(scratch(), results, x);
  }
  return results;
}
