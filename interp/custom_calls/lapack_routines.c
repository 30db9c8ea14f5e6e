/* The calls into LAPACK. It prints and exits on an argument out of range, so it never gets one. */
#include "interp/custom_calls/lapack.h"

#include "interp/custom_calls/large_stack.h"
#include "interp/reference/static_ops.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_ARGUMENTS = 18 };

/* Fortran takes each argument by address, then the length of each string. A call passes as many as
 * any routine takes; those past a routine's own are all 1, which serves for the lengths. */
typedef void fortran_routine(void *, void *, void *, void *, void *, void *, void *, void *, void *,
                             void *, void *, void *, void *, void *, void *, void *, void *,
                             void *);

/* NULL arguments are left out, so that one list serves a routine's real and complex forms. */
#define ARGUMENTS(...)                                                                             \
  (void *[MOST_ARGUMENTS]) { __VA_ARGS__ }
#define OPTION(call, index) (&(char){(char)(call)->options[index]})

typedef struct fortran_call {
  fortran_routine *routine;
  void *arguments[MOST_ARGUMENTS];
} fortran_call;

static void call_fortran(void *context) {
  const fortran_call *call = context;
  void *const *a = call->arguments;
  call->routine(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12],
                a[13], a[14], a[15], a[16], a[17]);
}

/* Once a matrix is worth sharing among threads, OpenBLAS takes megabytes of stack. */
static void invoke(const lapack_call *call, void *const *arguments) {
  fortran_call prepared = {.routine = (fortran_routine *)call->symbol};
  size_t count = 0;
  for (size_t i = 0; i < MOST_ARGUMENTS; i++)
    if (arguments[i]) prepared.arguments[count++] = arguments[i];
  while (count < MOST_ARGUMENTS) prepared.arguments[count++] = (void *)1;
  if (call->m * call->n <= LAPACK_SMALL_MATRIX)
    call_fortran(&prepared);
  else
    call_on_large_stack(call_fortran, &prepared);
}

static void *uninitialized(lapack_call *call, hlo_type type, size_t count) {
  size_t start = call->taken, size = (count + 1) * type_size(type);
  call->taken += (size + 15) / 16 * 16;
  return call->lent ? call->lent + start : arena_allocate_uninitialized(scratch(), size, 1);
}

static void *elements(lapack_call *call, hlo_type type, size_t count) {
  return memset(uninitialized(call, type, count), 0, (count + 1) * type_size(type));
}

/* Among the arguments, WORKSPACE stands for `work` and `lwork`. */
static char workspace_marker;
#define WORKSPACE &workspace_marker, &workspace_marker

/* Asks the routine how much workspace it wants, once for a batch, then runs it. */
static void invoke_with_workspace(lapack_call *call, void **arguments) {
  void **work = arguments;
  while (*work != &workspace_marker) work++;
  if (!call->workspace) {
    work[0] = elements(call, call->type, 1);
    work[1] = &call->workspace;
    call->workspace = -1;
    invoke(call, arguments);
    /* An answer in single precision may have been rounded down. */
    double wanted = scalar_load(type_real_of(call->type), work[0], 0).f * (1 + 0x1p-22) + 1;
    if (!(wanted >= 1 && wanted < INT32_MAX))
      fail_at(call->op, HLO_LIMIT, "the matrix is too large for LAPACK's workspace");
    call->workspace = (int)wanted;
  }
  work[0] = uninitialized(call, call->type, (size_t)call->workspace);
  work[1] = &call->workspace;
  invoke(call, arguments);
}

static bool is_complex(const lapack_call *call) { return type_is(call->type, KIND_COMPLEX); }

/* The `rwork` that only complex routines take. */
static void *real_workspace(lapack_call *call, size_t count) {
  return is_complex(call) ? elements(call, type_real_of(call->type), count) : NULL;
}

bool lapack_are_finite(hlo_type type, const void *array, int64_t begin, int64_t end) {
  bool is_single = type == HLO_F32 || type == HLO_C64;
  int parts = type == HLO_C64 || type == HLO_C128 ? 2 : 1;
  for (int64_t i = parts * begin; i < parts * end; i++)
    if (!isfinite(is_single ? ((const float *)array)[i] : ((const double *)array)[i])) return false;
  return true;
}

/* The reference BLAS skips work on a zero, so it loses 0 / 0 and 0 * NaN. Others multiply by a
 * pivot's reciprocal, which may overflow. */
static bool suits_any_blas(const lapack_call *c, int64_t size) {
  bool is_lower = c->options[1] == 'L', has_pivots = c->options[3] == 'N';
  double least = type_real_of(c->type) == HLO_F32 ? FLT_MIN : DBL_MIN;
  for (int64_t column = 0; column < size; column++) {
    int64_t top = column * size, diagonal = top + column;
    if (!lapack_are_finite(c->type, c->in[0], is_lower ? diagonal + !has_pivots : top,
                           is_lower ? top + size : diagonal + has_pivots))
      return false;
    scalar pivot = scalar_load(c->type, c->in[0], diagonal);
    if (has_pivots && fabs(pivot.f) < least && (!is_complex(c) || fabs(cimag(pivot.c)) < least))
      return false;
  }
  return lapack_are_finite(c->type, c->in[1], 0, (int64_t)c->m * c->n);
}

/* It sees the matrices transposed, so the side and the triangle are the other ones. */
static void solve_by_reference(lapack_call *c, int64_t size) {
  hlo_shape a = shape_array(c->type, (int64_t[]){size, size}, 2);
  hlo_shape b = shape_array(c->type, (int64_t[]){c->n, c->m}, 2);
  hlo_op op = {.triangular = {.left_side = c->options[0] != 'L',
                              .lower = c->options[1] != 'L',
                              .unit_diagonal = c->options[3] == 'U',
                              .transpose = c->options[2] == 'N'   ? TRANSPOSE_NONE
                                           : c->options[2] == 'C' ? TRANSPOSE_ADJOINT
                                                                  : TRANSPOSE_PLAIN}};
  hlo_literal *operands[] = {literal_wrap(&a, c->in[0], NULL, NULL),
                             literal_wrap(&b, c->in[1], NULL, NULL)};
  const hlo_literal *x = static_triangular_solve(
      &(static_op){.run = c->run, .op = &op, .operands = operands, .shape = &b});
  memcpy(c->in[1], x->data, shape_byte_size(&b));
}

static void trsm(lapack_call *c) {
  int *size = c->options[0] == 'L' ? &c->m : &c->n;
  if (!suits_any_blas(c, *size)) {
    solve_by_reference(c, *size);
    return;
  }
  void *one = elements(c, c->type, 1);
  scalar_store(c->type, one, 0, (scalar){.c = 1});
  invoke(c, ARGUMENTS(OPTION(c, 0), OPTION(c, 1), OPTION(c, 2), OPTION(c, 3), &c->m, &c->n, one,
                      c->in[0], size, c->in[1], &c->m));
}

static void getrf(lapack_call *c) {
  invoke(c, ARGUMENTS(&c->m, &c->n, c->in[0], &c->m, c->out[1], c->out[2]));
}

static void potrf(lapack_call *c) {
  invoke(c, ARGUMENTS(OPTION(c, 0), &c->n, c->in[0], &c->n, c->out[1]));
}

static void geqrf(lapack_call *c) {
  invoke_with_workspace(c,
                        ARGUMENTS(&c->m, &c->n, c->in[0], &c->m, c->out[1], WORKSPACE, &(int){0}));
}

static void geqp3(lapack_call *c) {
  invoke_with_workspace(c, ARGUMENTS(&c->m, &c->n, c->in[0], &c->m, c->in[1], c->out[2], WORKSPACE,
                                     real_workspace(c, 2 * (size_t)c->n), &(int){0}));
}

static void orgqr(lapack_call *c) {
  if (c->t > c->n || c->n > c->m)
    fail_at(c->op, HLO_RUN_FAILED, "%d reflectors cannot make %d orthonormal columns of length %d",
            c->t, c->n, c->m);
  /* OpenBLAS writes zeros when it scales a reflector by 0 or by NaN. */
  int64_t m = c->m;
  bool *is_spoiled = elements(c, HLO_PRED, (size_t)c->t);
  for (int64_t j = 0; j < c->t; j++)
    is_spoiled[j] = !lapack_are_finite(c->type, c->in[0], j * m + j + 1, (j + 1) * m) ||
                    !lapack_are_finite(c->type, c->in[1], j, j + 1);
  invoke_with_workspace(
      c, ARGUMENTS(&c->m, &c->n, &c->t, c->in[0], &c->m, c->in[1], WORKSPACE, &(int){0}));
  for (int64_t j = 0; j < c->t; j++)
    for (int64_t row = j; is_spoiled[j] && row < m; row++)
      scalar_store(c->type, c->in[0], j * m + row, (scalar){.c = NAN});
}

static void ormqr(lapack_call *c) {
  int *length = c->options[0] ? &c->m : &c->n;
  if (c->t > *length || c->t > c->w)
    fail_at(c->op, HLO_RUN_FAILED, "a matrix of %d by %d cannot hold %d reflectors", *length, c->w,
            c->t);
  char side = c->options[0] ? 'L' : 'R', transpose = !c->options[1]  ? 'N'
                                                     : is_complex(c) ? 'C'
                                                                     : 'T';
  invoke_with_workspace(c, ARGUMENTS(&side, &transpose, &c->m, &c->n, &c->t, c->in[0], length,
                                     c->in[1], c->in[2], &c->m, WORKSPACE, &(int){0}));
}

static void syevd(lapack_call *c) {
  int reals = 1 + 5 * c->n + 2 * c->n * c->n, integers = 3 + 5 * c->n;
  invoke_with_workspace(c, ARGUMENTS(OPTION(c, 0), OPTION(c, 1), &c->n, c->in[0], &c->n, c->out[1],
                                     WORKSPACE, real_workspace(c, (size_t)reals),
                                     is_complex(c) ? &reals : NULL,
                                     elements(c, HLO_S32, (size_t)integers), &integers, c->out[2]));
}

static void sytrd(lapack_call *c) {
  invoke_with_workspace(c, ARGUMENTS(OPTION(c, 0), &c->n, c->in[0], &c->n, c->out[1], c->out[2],
                                     c->out[3], WORKSPACE, c->out[4]));
}

static int *rows_of_vt(lapack_call *c) { return c->options[0] == 'A' ? &c->n : &c->k; }

static void gesdd(lapack_call *c) {
  size_t k = (size_t)c->k, longer = (size_t)c->m + (size_t)c->n - k;
  size_t reals = 7 * k + (c->options[0] == 'N' ? 0 : 3 * k * k + 2 * longer * k);
  invoke_with_workspace(c, ARGUMENTS(OPTION(c, 0), &c->m, &c->n, c->in[0], &c->m, c->out[1],
                                     c->out[2], &c->m, c->out[3], rows_of_vt(c), WORKSPACE,
                                     real_workspace(c, reals), elements(c, HLO_S32, 8 * k),
                                     c->out[4]));
}

static void gesvd(lapack_call *c) {
  invoke_with_workspace(c, ARGUMENTS(OPTION(c, 0), OPTION(c, 0), &c->m, &c->n, c->in[0], &c->m,
                                     c->out[1], c->out[2], &c->m, c->out[3], rows_of_vt(c),
                                     WORKSPACE, real_workspace(c, 5 * (size_t)c->k), c->out[4]));
}

/* A conjugate pair of eigenvectors comes as a column of real parts and one of imaginary parts. */
static void unpack_eigenvectors(const lapack_call *c, const void *packed, void *vectors) {
  hlo_type type = type_complex_of(c->type);
  int64_t n = c->n;
  for (int64_t column = 0; column < n; column++) {
    bool is_pair = column + 1 < n && scalar_load(c->type, c->out[1], column).f != 0;
    for (int64_t at = column * n; at < (column + 1) * n; at++) {
      double complex value = __builtin_complex(
          scalar_load(c->type, packed, at).f, is_pair ? scalar_load(c->type, packed, at + n).f : 0);
      scalar_store(type, vectors, at, (scalar){.c = value});
      if (is_pair) scalar_store(type, vectors, at + n, (scalar){.c = conj(value)});
    }
    column += is_pair;
  }
}

static void geev(lapack_call *c) {
  size_t n = (size_t)c->n;
  if (is_complex(c)) {
    invoke_with_workspace(c, ARGUMENTS(OPTION(c, 0), OPTION(c, 1), &c->n, c->in[0], &c->n,
                                       c->out[0], c->out[1], &c->n, c->out[2], &c->n, WORKSPACE,
                                       real_workspace(c, 2 * n), c->out[3]));
    return;
  }
  void *left = elements(c, c->type, n * n), *right = elements(c, c->type, n * n);
  invoke_with_workspace(c, ARGUMENTS(OPTION(c, 0), OPTION(c, 1), &c->n, c->in[0], &c->n, c->out[0],
                                     c->out[1], left, &c->n, right, &c->n, WORKSPACE, c->out[4]));
  unpack_eigenvectors(c, left, c->out[2]);
  unpack_eigenvectors(c, right, c->out[3]);
}

static void gees(lapack_call *c) {
  int unused_for_sorting = 0;
  void **counts = c->out + (is_complex(c) ? 3 : 4);
  invoke_with_workspace(
      c, ARGUMENTS(OPTION(c, 0), OPTION(c, 1), &unused_for_sorting, &c->n, c->in[0], &c->n,
                   counts[0], c->out[2], is_complex(c) ? NULL : c->out[3], c->out[1], &c->n,
                   WORKSPACE, real_workspace(c, (size_t)c->n), &unused_for_sorting, counts[1]));
}

/* The range is written for the bound, so it is cut to the actual size. */
static void gehrd(lapack_call *c) {
  int low = c->options[0], high = c->options[1] < c->n ? c->options[1] : c->n;
  if (low < 1 || low > high)
    fail_at(c->op, HLO_RUN_FAILED, "rows %d to %d are not a range of the matrix", low, high);
  invoke_with_workspace(
      c, ARGUMENTS(&c->n, &low, &high, c->in[0], &c->n, c->out[1], WORKSPACE, c->out[2]));
}

/* JAX's lower diagonal starts with an unused element. */
static void gtsv(lapack_call *c) {
  invoke(c, ARGUMENTS(&c->m, &c->n, (char *)c->in[0] + type_size(c->type), c->in[1], c->in[2],
                      c->in[3], &c->m, c->out[4]));
}

/* clang-format off */
const lapack_routine lapack_routines[] = {
    {"gees",  "gees",  "Tnn", "=0 Tnn Tn Tn I I", "=0 Tnn Tn I I", {{"mode", "VN"}, {"sort", "N"}}, true, gees},
    {"geev",  "geev",  "Tnn", "Tn Tn Cnn Cnn I", "Tn Tnn Tnn I", {{"compute_left", "VN"}, {"compute_right", "VN"}}, true, geev},
    {"gehrd", "gehrd", "Tnn", "=0 Tp I", NULL, {{"low", NULL}, {"high", NULL}}, false, gehrd},
    {"geqp3", "geqp3", "Tmn In", "=0 =1 Tk", NULL, {{0}}, false, geqp3},
    {"geqrf", "geqrf", "Tmn", "=0 Tk", NULL, {{0}}, false, geqrf},
    {"gesdd", "gesdd", "Tmn", "=0 Rk Tmu Tvn I", NULL, {{"mode", "ASN"}}, true, gesdd},
    {"gesvd", "gesvd", "Tmn", "=0 Rk Tmu Tvn I", NULL, {{"mode", "ASN"}}, true, gesvd},
    {"getrf", "getrf", "Tmn", "=0 Ik I", NULL, {{0}}, false, getrf},
    {"gtsv",  "gtsv",  "Tm Tm Tm Tmn", "=0 =1 =2 =3 I", NULL, {{0}}, false, gtsv},
    {"orgqr", "ungqr", "Tmn Tt", "=0", NULL, {{0}}, false, orgqr},
    {"ormqr", "unmqr", "Tsw Tt Tmn", "=2", NULL, {{"left", NULL}, {"transpose", NULL}}, false, ormqr},
    {"potrf", "potrf", "Tnn", "=0 I", NULL, {{"uplo", "LU"}}, false, potrf},
    {"syevd", "heevd", "Tnn", "=0 Rn I", NULL, {{"mode", "VN"}, {"uplo", "LU"}}, true, syevd},
    {"sytrd", "hetrd", "Tnn", "=0 Rn Rp Tp I", NULL, {{"uplo", "LU"}}, false, sytrd},
    {"trsm",  "trsm",  "Tss Tmn", "=1", NULL, {{"side", "LR"}, {"uplo", "LU"}, {"trans_x", "NTC"}, {"diag", "UN"}}, false, trsm},
    {0}};
/* clang-format on */
