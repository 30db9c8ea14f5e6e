/* Checks LAPACK targets against their signatures, and runs them over their batches. */
#include "interp/custom_calls/lapack.h"

#include "interp/custom_calls/builtins.h"
#include "interp/custom_calls/custom_call.h"
#include "interp/reference/arrays.h"

#include <complex.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY_NAME "liblapack.so.3"

/* LAPACK counts in 32 bits, and some routines' workspaces are several times their matrix. */
enum { LARGEST_MATRIX = 1 << 27, NOT_FINITE = -4 };

static void *library;
static void open_library(void) { library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL); }

static void *find_symbol(const hlo_op *op, const char *name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_library);
  void *symbol = library ? dlsym(library, name) : NULL;
  if (!symbol)
    fail_at(op, HLO_UNSUPPORTED,
            "%s needs LAPACK, but " LIBRARY_NAME " %s; on Debian and Ubuntu install liblapack3",
            op->custom.target, library ? "lacks that routine" : "could not be loaded");
  return symbol;
}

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

typedef struct words {
  const char *at[LAPACK_MOST_ARRAYS];
  size_t count;
} words;

static words split(const char *signature) {
  words list = {0};
  for (; *signature; signature += strspn(signature, " ")) {
    list.at[list.count++] = signature;
    signature += strcspn(signature, " ");
  }
  return list;
}

static int own_rank(const char *word) { return (int)strcspn(word, " ") - 1; }

/* An op read against its routine's signature, at either its bounds or its actual sizes. */
typedef struct problem {
  const lapack_routine *routine;
  lapack_call call;
  words operands, results;
  hlo_shape batch;
  int64_t m, n, t, w;
} problem;

static int option_named(const problem *p, const char *name) {
  for (int i = 0; i < LAPACK_MOST_OPTIONS && p->routine->options[i].name; i++)
    if (strcmp(p->routine->options[i].name, name) == 0) return p->call.options[i];
  return 0;
}

/* Where the vectors are not computed, their declared shapes may be either full or thin. */
static bool has_full_vectors(const problem *p) {
  const hlo_op *op = p->call.op;
  if (option_named(p, "mode") != 'N') return option_named(p, "mode") == 'A';
  const hlo_shape *u = op->shape->elements[2], *v = op->shape->elements[3];
  int last = p->batch.rank + 1;
  return u->dims[last] == u->dims[last - 1] && v->dims[last] == v->dims[last - 1];
}

static int64_t *free_size(problem *p, char letter) {
  if (letter == 's') letter = option_named(p, "side") == 'L' || option_named(p, "left") ? 'm' : 'n';
  return letter == 'm' ? &p->m : letter == 'n' ? &p->n : letter == 't' ? &p->t : &p->w;
}

static int64_t size_named(problem *p, char letter) {
  switch (letter) {
  case 'k': return lesser(p->m, p->n);
  case 'p': return greater(p->n - 1, 0);
  case 'u': return has_full_vectors(p) ? p->m : lesser(p->m, p->n);
  case 'v': return has_full_vectors(p) ? p->n : lesser(p->m, p->n);
  default: return *free_size(p, letter);
  }
}

static hlo_shape shape_named(problem *p, const char *word) {
  if (word[0] == '=') word = p->operands.at[word[1] - '0'];
  hlo_type real = type_real_of(p->call.type);
  hlo_shape shape = p->batch;
  shape.type = word[0] == 'T'   ? p->call.type
               : word[0] == 'R' ? real
               : word[0] == 'C' ? type_complex_of(real)
                                : HLO_S32;
  for (int d = 0; d < own_rank(word); d++) shape_append(&shape, size_named(p, word[1 + d]), false);
  shape_check(&shape);
  return shape;
}

static void tie_size(const problem *p, bool strict, int64_t *tied, int64_t size) {
  if (strict && *tied != INT64_MAX && *tied != size)
    fail_at(p->call.op, HLO_RUN_FAILED, "sizes %" PRId64 " and %" PRId64 " must be equal%s", *tied,
            size, p->call.op->size_checks ? "" : " in a strict run");
  *tied = lesser(*tied, size);
}

/* Dimensions that share a name are cut to the least. */
static void find_sizes(problem *p, const hlo_shape *operands, bool strict) {
  p->m = p->n = p->t = p->w = INT64_MAX;
  for (int d = 0; d < p->batch.rank; d++) p->batch.dims[d] = INT64_MAX;
  for (size_t i = 0; i < p->operands.count; i++) {
    for (int d = 0; d < operands[i].rank; d++) {
      int own = d - p->batch.rank;
      tie_size(p, strict, own < 0 ? &p->batch.dims[d] : free_size(p, p->operands.at[i][1 + own]),
               operands[i].dims[d]);
    }
  }
  if (p->m == INT64_MAX) p->m = p->n;
  if (p->t == INT64_MAX) p->t = 0;
}

static problem read_problem(const hlo_op *op) {
  problem p = {.call = {.op = op}};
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
  p.call.symbol = find_symbol(op, arena_string(scratch(), name, strlen(name) - strlen("ffi")));
  return p;
}

/* A dimension that can vary may have any bound; the run checks its size. */
static void check_array(problem *largest, problem *least, const char *role, size_t index,
                        const char *word, const hlo_shape *declared) {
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
  problem largest = read_problem(op), least = largest;
  hlo_shape shapes[LAPACK_MOST_ARRAYS] = {{0}};
  for (size_t i = 0; i < op->operand_count; i++) shapes[i] = *operand_shape(op, i);
  find_sizes(&largest, shapes, false);
  for (size_t i = 0; i < op->operand_count; i++)
    for (int d = 0; d < shapes[i].rank; d++)
      if (dim_is_dynamic(&shapes[i], d)) shapes[i].dims[d] = 0;
  find_sizes(&least, shapes, false);
  for (size_t i = 0; i < op->operand_count; i++)
    check_array(&largest, &least, "operand", i, least.operands.at[i], operand_shape(op, i));
  for (size_t i = 0; i < least.results.count; i++)
    check_array(&largest, &least, "result", i, least.results.at[i],
                least.results.count > 1 ? op->shape->elements[i] : op->shape);
}

/* Turns a batch of row-major matrices into column-major ones, and back. */
static hlo_literal *flipped(run_context *run, const problem *p, hlo_literal *array) {
  int rank = array->shape.rank;
  if (rank - p->batch.rank < 2) return array;
  int64_t order[MAX_RANK];
  for (int d = 0; d < rank; d++) order[d] = d < rank - 2 ? d : 2 * rank - 3 - d;
  return array_transposed(run, array, order);
}

static int64_t own_size(const problem *p, const hlo_literal *array) {
  return size_between(&array->shape, p->batch.rank, array->shape.rank);
}

/* Looks only at the triangle that the routine reads, if it reads only one. */
static bool is_finite(const problem *p) {
  int uplo = option_named(p, "uplo");
  for (int64_t column = 0; column < p->n; column++) {
    for (int64_t row = uplo == 'L' ? column : 0; row < (uplo == 'U' ? column + 1 : p->m); row++) {
      scalar value = scalar_load(p->call.type, p->call.in[0], column * p->m + row);
      if (type_is(p->call.type, KIND_COMPLEX)) value = (scalar){.f = cabs(value.c)};
      if (!isfinite(scalar_narrow(type_real_of(p->call.type), value).f)) return false;
    }
  }
  return true;
}

static void mark_failed(const problem *p, hlo_literal *const *results, int64_t batch) {
  for (size_t i = 0; i < p->results.count; i++) {
    int64_t size = own_size(p, results[i]);
    scalar filler = {.c = __builtin_complex((double)NAN, (double)NAN)};
    if (results[i]->shape.type == HLO_S32) filler.s = i + 1 == p->results.count ? NOT_FINITE : 0;
    for (int64_t j = 0; j < size; j++) literal_set(results[i], batch * size + j, filler);
  }
}

static void solve_batches(run_context *run, problem *p, hlo_literal *const *operands,
                          hlo_literal *const *results) {
  lapack_call *call = &p->call;
  int64_t longest = greater(p->m, p->n);
  for (size_t i = 0; i < p->results.count; i++) longest = greater(longest, own_size(p, results[i]));
  if (longest > LARGEST_MATRIX || own_size(p, operands[0]) > LARGEST_MATRIX)
    fail_at(call->op, HLO_LIMIT, "LAPACK takes matrices of at most %d elements", LARGEST_MATRIX);
  call->run = run;
  call->m = (int)p->m;
  call->n = (int)p->n;
  call->k = (int)lesser(p->m, p->n);
  call->t = (int)lesser(p->t, INT32_MAX);
  call->w = (int)lesser(p->w, INT32_MAX);
  for (int64_t batch = 0, batches = shape_element_count(&p->batch); batch < batches; batch++) {
    run_spend(run, p->m * p->n * call->k);
    for (size_t i = 0; i < p->operands.count; i++)
      call->in[i] = element_address(operands[i], batch * own_size(p, operands[i]));
    for (size_t i = 0; i < p->results.count; i++)
      call->out[i] = element_address(results[i], batch * own_size(p, results[i]));
    arena_mark mark = arena_position(scratch());
    if (p->routine->needs_finite && !is_finite(p))
      mark_failed(p, results, batch);
    else
      p->routine->call(call);
    arena_rewind(scratch(), mark);
  }
}

/* An empty matrix may still have a full set of singular vectors on one side, or columns to order.
 */
static void fill_for_empty(const problem *p, const char *word, hlo_literal *result) {
  int64_t size = own_size(p, result), count = shape_element_count(&result->shape);
  for (int64_t i = 0; i < count; i++) {
    if (own_rank(word) == 2 && i % size % (p->m + p->n + 1) == 0)
      literal_set(result, i, (scalar){.c = 1});
    if (word[0] == '=' && result->shape.type == HLO_S32)
      literal_set(result, i, (scalar){.s = i % size + 1});
  }
}

static hlo_literal *solve(run_context *run, const hlo_op *op, hlo_literal *const *given) {
  problem p = read_problem(op);
  hlo_shape shapes[LAPACK_MOST_ARRAYS] = {{0}};
  for (size_t i = 0; i < p.operands.count; i++) shapes[i] = given[i]->shape;
  find_sizes(&p, shapes, run->strict || op->size_checks);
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
