/* Checks LAPACK targets against their signatures, and runs them over their batches. */
#include "interp/custom_calls/lapack.h"

#include "interp/custom_calls/builtins.h"
#include "interp/custom_calls/custom_call.h"
#include "interp/reference/arrays.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* LAPACK counts in 32 bits, and some routines' workspaces are several times their matrix. */
enum { LARGEST_MATRIX = 1 << 27, NOT_FINITE = -4 };

/* A target's name is lapack_<type letter><routine>_ffi. */
static const lapack_routine *routine_named(const char *target, hlo_type *type) {
  static const char prefix[] = "lapack_", letters[] = "sdcz";
  static const hlo_type types[] = {HLO_F32, HLO_F64, HLO_C64, HLO_C128};
  if (strncmp(target, prefix, strlen(prefix)) != 0) return NULL;
  const char *letter = memchr(letters, target[strlen(prefix)], strlen(letters));
  if (!letter) return NULL;
  const char *rest = target + strlen(prefix) + 1;
  *type = types[letter - letters];
  for (const lapack_routine *routine = lapack_routines; routine->call; routine++) {
    const char *name = type_is(*type, KIND_COMPLEX) ? routine->complex_name : routine->real_name;
    if (strncmp(rest, name, strlen(name)) == 0 && strcmp(rest + strlen(name), "_ffi") == 0)
      return routine;
  }
  return NULL;
}

/* Reads `name = 76` from a dictionary such as {mode = 86 : ui8, uplo = 76 : ui8}. */
static int option_value(const hlo_op *op, const char *name, const char *letters) {
  const char *entry = op->custom.config.size ? op->custom.config.at : "";
  for (; *entry; entry += strcspn(entry, ",")) {
    entry += strspn(entry, "{, \t\r\n");
    if (strncmp(entry, name, strlen(name)) != 0) continue;
    const char *equals = entry + strlen(name) + strspn(entry + strlen(name), " ");
    long value = *equals == '=' ? strtol(equals + 1, NULL, 10) : 0;
    if (*equals == '=' && !strncmp(equals + 1 + strspn(equals + 1, " "), "true", 4)) value = 1;
    if (letters ? value > 0 && value <= 'Z' && strchr(letters, (int)value)
                : *equals == '=' && value >= 0 && value <= INT32_MAX)
      return (int)value;
  }
  fail_at(op, HLO_INVALID, "%s needs the option `%s` in its backend_config, as %s%s",
          op->custom.target, name, letters ? "the ASCII code of one of " : "a number",
          letters ? letters : "");
}

int lapack_option(const hlo_op *op, const char *name) { return option_value(op, name, NULL); }

static lapack_words split(const char *signature) {
  lapack_words list = {0};
  for (; *signature; signature += strspn(signature, " ")) {
    list.at[list.count++] = signature;
    signature += strcspn(signature, " ");
  }
  return list;
}

static int own_rank(const char *word) { return (int)strcspn(word, " ") - 1; }

static int option_named(const lapack_problem *p, const char *name) {
  for (int i = 0; i < LAPACK_MOST_OPTIONS && p->routine->options[i].name; i++)
    if (strcmp(p->routine->options[i].name, name) == 0) return p->call.options[i];
  return 0;
}

/* Where the vectors are not computed, their declared shapes may be either full or thin. */
static bool has_full_vectors(const lapack_problem *p) {
  const hlo_op *op = p->call.op;
  if (option_named(p, "mode") != 'N') return option_named(p, "mode") == 'A';
  const hlo_shape *u = op->shape->elements[2], *v = op->shape->elements[3];
  int last = p->batch.rank + 1;
  return u->dims[last] == u->dims[last - 1] && v->dims[last] == v->dims[last - 1];
}

static const char *spelled_out(const lapack_problem *p, const char *word) {
  return word[0] == '=' ? p->operands.at[word[1] - '0'] : word;
}

char lapack_size_name(const lapack_problem *p, const char *word, int dimension) {
  char letter = spelled_out(p, word)[1 + dimension];
  switch (letter) {
  case 's': return option_named(p, "side") == 'L' || option_named(p, "left") ? 'm' : 'n';
  case 'u': return has_full_vectors(p) ? 'm' : 'k';
  case 'v': return has_full_vectors(p) ? 'n' : 'k';
  default: return letter;
  }
}

static int64_t *free_size(lapack_problem *p, char name) {
  return name == 'm' ? &p->m : name == 'n' ? &p->n : name == 't' ? &p->t : &p->w;
}

static int64_t size_named(lapack_problem *p, char name) {
  if (name == 'k') return lesser(p->m, p->n);
  return name == 'p' ? greater(p->n - 1, 0) : *free_size(p, name);
}

static hlo_shape shape_named(lapack_problem *p, const char *word) {
  word = spelled_out(p, word);
  hlo_type real = type_real_of(p->call.type);
  hlo_shape shape = p->batch;
  shape.type = word[0] == 'T'   ? p->call.type
               : word[0] == 'R' ? real
               : word[0] == 'C' ? type_complex_of(real)
                                : HLO_S32;
  for (int d = 0; d < own_rank(word); d++)
    shape_append(&shape, size_named(p, lapack_size_name(p, word, d)), false);
  shape_check(&shape);
  return shape;
}

static void tie_size(const lapack_problem *p, bool strict, int64_t *tied, int64_t size) {
  if (strict && *tied != INT64_MAX && *tied != size)
    fail_at(p->call.op, HLO_RUN_FAILED, "sizes %" PRId64 " and %" PRId64 " must be equal%s", *tied,
            size, p->call.op->size_checks ? "" : " in a strict run");
  *tied = lesser(*tied, size);
}

/* Dimensions that share a name are cut to the least. */
static void find_sizes(lapack_problem *p, const int64_t *const *operand_dims, bool strict) {
  p->m = p->n = p->t = p->w = INT64_MAX;
  for (int d = 0; d < p->batch.rank; d++) p->batch.dims[d] = INT64_MAX;
  for (size_t i = 0; i < p->operands.count; i++) {
    const char *word = p->operands.at[i];
    for (int d = 0, rank = operand_shape(p->call.op, i)->rank; d < rank; d++) {
      int own = d - p->batch.rank;
      int64_t *tied = own < 0 ? &p->batch.dims[d] : free_size(p, lapack_size_name(p, word, own));
      tie_size(p, strict, tied, operand_dims[i][d]);
    }
  }
  if (p->m == INT64_MAX) p->m = p->n;
  if (p->t == INT64_MAX) p->t = 0;
}

void lapack_take_sizes(lapack_problem *p, const int64_t *const *operand_dims) {
  find_sizes(p, operand_dims, false);
}

lapack_problem lapack_read(const hlo_op *op) {
  lapack_problem p = {.call = {.op = op}};
  const lapack_routine *routine = p.routine = routine_named(op->custom.target, &p.call.type);
  if (!routine) fail_unknown_target(op);
  bool differs = type_is(p.call.type, KIND_COMPLEX) && routine->complex_results;
  p.operands = split(routine->operands);
  p.results = split(differs ? routine->complex_results : routine->real_results);
  if (op->operand_count != p.operands.count ||
      op->shape->count != (p.results.count > 1 ? p.results.count : 0))
    fail_at(op, HLO_INVALID, "%s must have %zu operand(s) and %zu result(s)", op->custom.target,
            p.operands.count, p.results.count);
  p.batch.rank = (int)greater(operand_shape(op, 0)->rank - own_rank(p.operands.at[0]), 0);
  for (size_t i = 0; i < p.operands.count; i++)
    if (operand_shape(op, i)->rank != p.batch.rank + own_rank(p.operands.at[i]))
      fail_at(op, HLO_INVALID, "operand %zu of %s must have rank %d", i, op->custom.target,
              p.batch.rank + own_rank(p.operands.at[i]));
  for (int i = 0; i < LAPACK_MOST_OPTIONS && routine->options[i].name; i++)
    p.call.options[i] = option_value(op, routine->options[i].name, routine->options[i].letters);
  const char *name = op->custom.target + strlen("lapack_");
  p.call.symbol = lapack_symbol(op, arena_string(scratch(), name, strlen(name) - strlen("ffi")));
  return p;
}

/* A dimension that can vary may have any bound; the run checks its size. */
static void check_array(lapack_problem *largest, lapack_problem *least, const char *role,
                        size_t index, const char *word, const hlo_shape *declared) {
  hlo_shape expected = shape_named(largest, word), smallest = shape_named(least, word);
  for (int d = 0; d < expected.rank && d < declared->rank; d++)
    if (dim_is_dynamic(declared, d) || smallest.dims[d] != expected.dims[d])
      expected.dims[d] = declared->dims[d];
  const hlo_op *op = largest->call.op;
  if (!shape_compatible(&expected, declared))
    fail_at(op, HLO_INVALID, "%s %zu of %s must be %s, not %s", role, index, op->custom.target,
            shape_string(&expected), shape_string(declared));
}

static void check(const hlo_op *op) {
  lapack_problem largest = lapack_read(op), least = largest;
  hlo_shape shapes[LAPACK_MOST_ARRAYS] = {{0}};
  const int64_t *dims[LAPACK_MOST_ARRAYS];
  for (size_t i = 0; i < LAPACK_MOST_ARRAYS; i++) dims[i] = shapes[i].dims;
  for (size_t i = 0; i < op->operand_count; i++) shapes[i] = *operand_shape(op, i);
  find_sizes(&largest, dims, false);
  for (size_t i = 0; i < op->operand_count; i++)
    for (int d = 0; d < shapes[i].rank; d++)
      if (dim_is_dynamic(&shapes[i], d)) shapes[i].dims[d] = 0;
  find_sizes(&least, dims, false);
  for (size_t i = 0; i < op->operand_count; i++)
    check_array(&largest, &least, "operand", i, least.operands.at[i], operand_shape(op, i));
  for (size_t i = 0; i < least.results.count; i++)
    check_array(&largest, &least, "result", i, least.results.at[i],
                least.results.count > 1 ? op->shape->elements[i] : op->shape);
}

/* Turns a batch of row-major matrices into column-major ones, and back. */
static hlo_literal *flipped(run_context *run, const lapack_problem *p, hlo_literal *array) {
  int rank = array->shape.rank;
  if (rank - p->batch.rank < 2) return array;
  int64_t order[MAX_RANK];
  for (int d = 0; d < rank; d++) order[d] = d < rank - 2 ? d : 2 * rank - 3 - d;
  return array_transposed(run, array, order);
}

static int64_t own_size(const lapack_problem *p, const hlo_literal *array) {
  return size_between(&array->shape, p->batch.rank, array->shape.rank);
}

/* Looks only at the triangle that the routine reads, if it reads only one. */
static bool is_finite(const lapack_problem *p) {
  int uplo = option_named(p, "uplo");
  hlo_type type = p->call.type;
  for (int64_t column = 0; column < p->n; column++) {
    int64_t top = column * p->m;
    int64_t begin = top + (uplo == 'L' ? column : 0), end = top + (uplo == 'U' ? column + 1 : p->m);
    if (!lapack_are_finite(type, p->call.in[0], begin, end)) return false;
    for (int64_t i = begin; type_is(type, KIND_COMPLEX) && i < end; i++) {
      scalar magnitude = {.f = cabs(scalar_load(type, p->call.in[0], i).c)};
      if (!isfinite(scalar_narrow(type_real_of(type), magnitude).f)) return false;
    }
  }
  return true;
}

static void mark_failed(lapack_problem *p) {
  for (size_t i = 0; i < p->results.count; i++) {
    hlo_shape shape = shape_named(p, p->results.at[i]);
    scalar filler = {.c = __builtin_complex((double)NAN, (double)NAN)};
    if (shape.type == HLO_S32) filler.s = i + 1 == p->results.count ? NOT_FINITE : 0;
    for (int64_t j = size_between(&shape, p->batch.rank, shape.rank); j--;)
      scalar_store(shape.type, p->call.out[i], j, filler);
  }
}

void lapack_begin(lapack_problem *p, run_context *run, int threads, int64_t largest) {
  lapack_call *call = &p->call;
  if (greater(largest, greater(p->m, p->n)) > LARGEST_MATRIX)
    fail_at(call->op, HLO_LIMIT, "LAPACK takes matrices of at most %d elements", LARGEST_MATRIX);
  call->run = run;
  call->m = (int)p->m;
  call->n = (int)p->n;
  call->k = (int)lesser(p->m, p->n);
  call->t = (int)lesser(p->t, INT32_MAX);
  call->w = (int)lesser(p->w, INT32_MAX);
  lapack_hold_threads(largest < LAPACK_WORTH_THREADS ? 1 : threads);
}

bool lapack_solve(lapack_problem *p) {
  p->call.taken = 0;
  bool is_solved = !p->routine->needs_finite || is_finite(p);
  if (is_solved)
    p->routine->call(&p->call);
  else
    mark_failed(p);
  return is_solved;
}

static void solve_batches(run_context *run, lapack_problem *p, hlo_literal *const *operands,
                          hlo_literal *const *results) {
  int64_t largest = own_size(p, operands[0]);
  for (size_t i = 0; i < p->results.count; i++) largest = greater(largest, own_size(p, results[i]));
  arena_mark start = arena_position(scratch());
  lapack_begin(p, run, 1, largest);
  arena_mark held = arena_position(scratch());
  for (int64_t batch = 0, batches = shape_element_count(&p->batch); batch < batches; batch++) {
    for (size_t i = 0; i < p->operands.count; i++)
      p->call.in[i] = element_address(operands[i], batch * own_size(p, operands[i]));
    for (size_t i = 0; i < p->results.count; i++)
      p->call.out[i] = element_address(results[i], batch * own_size(p, results[i]));
    run_spend(run, p->m * p->n * p->call.k);
    lapack_solve(p);
    arena_rewind(scratch(), held);
  }
  arena_rewind(scratch(), start);
}

/* An empty matrix may still have a full set of singular vectors on one side, or columns to order.
 */
static void fill_for_empty(const lapack_problem *p, const char *word, hlo_literal *result) {
  int64_t size = own_size(p, result), count = shape_element_count(&result->shape);
  for (int64_t i = 0; i < count; i++) {
    if (own_rank(word) == 2 && i % size % (p->m + p->n + 1) == 0)
      literal_set(result, i, (scalar){.c = 1});
    if (word[0] == '=' && result->shape.type == HLO_S32)
      literal_set(result, i, (scalar){.s = i % size + 1});
  }
}

static hlo_literal *solve(run_context *run, const hlo_op *op, hlo_literal *const *given) {
  lapack_problem p = lapack_read(op);
  const int64_t *dims[LAPACK_MOST_ARRAYS] = {0};
  for (size_t i = 0; i < p.operands.count; i++) dims[i] = given[i]->shape.dims;
  find_sizes(&p, dims, run->strict || op->size_checks);
  hlo_literal *operands[LAPACK_MOST_ARRAYS] = {0}, *results[LAPACK_MOST_ARRAYS] = {0};
  for (size_t i = 0; i < p.operands.count; i++) {
    hlo_shape shape = shape_named(&p, p.operands.at[i]);
    hlo_literal *shared = literal_hold(scratch(), given[i]);
    operands[i] = array_writable(run, flipped(run, &p, array_resized(run, shared, &shape)));
  }
  for (size_t i = 0; i < p.results.count; i++) {
    const char *word = p.results.at[i];
    hlo_shape shape = shape_named(&p, word);
    results[i] = word[0] == '=' ? operands[word[1] - '0'] : flipped(run, &p, literal_zeros(&shape));
  }
  if (p.m > 0 && p.n > 0)
    solve_batches(run, &p, operands, results);
  else
    for (size_t i = 0; i < p.results.count; i++) fill_for_empty(&p, p.results.at[i], results[i]);
  for (size_t i = 0; i < p.results.count; i++) results[i] = flipped(run, &p, results[i]);
  return p.results.count > 1 ? literal_tuple(results, p.results.count) : results[0];
}

const builtin_target lapack_target = {check, solve};
