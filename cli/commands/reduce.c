#include "cli/edits.h"
#include "cli/files.h"
#include "cli/process.h"
#include "cli/program.h"
#include "cli/subject.h"
#include "dynhlo/formats.h"

#include <math.h>
#include <string.h>

typedef struct bulk {
  size_t ops;
  double elements;
} bulk;

typedef struct reducer {
  const char *test, *match, *output;
  const char *suffix; /* Of the files that the test is given. */
  double timeout_seconds;
  ending failure; /* How the test ends on the input. */
  subject oracle; /* Gives each candidate's result, if the input has one. */
  bool has_result;
  size_t tests, mark; /* What is held from `mark` on is about the best so far. */
  specimen smallest;
  original best; /* The same, ready for edits. */
  bulk least;
} reducer;

static bulk bulk_of(const hlo_module *module) {
  bulk sum = {0};
  for (size_t c = 0; c < hlo_module_computation_count(module); c++) {
    const hlo_computation *computation = hlo_module_computation(module, c);
    for (size_t i = 0; i < hlo_computation_op_count(computation); i++, sum.ops++) {
      const hlo_op *op = hlo_computation_op(computation, i);
      sum.elements += (double)(element_count(hlo_op_shape(op)) + (int64_t)hlo_op_operand_count(op));
    }
  }
  return sum;
}

static bool is_less(bulk a, bulk b) {
  return a.ops < b.ops || (a.ops == b.ops && a.elements < b.elements);
}

static void save(specimen saved, const char *path) {
  must(saved.arguments && has_suffix(path, ".pb")
           ? hlo_snapshot_save(saved.module, saved.arguments, saved.result, path)
           : hlo_module_save(saved.module, HLO_FORMAT_AUTO, path));
}

/* An edit can make a loop endless, so a candidate gets only so much longer than the input took. */
static double patience_since(double start, double least, double most) {
  return fmin(most ? most : INFINITY, least + 10 * (seconds_now() - start));
}

static ending run_test(reducer *r, specimen candidate) {
  char *folder = temporary_folder(), *path = formatted("%s/candidate%s", folder, r->suffix);
  save(candidate, path);
  ending end = run_shell(r->test, path, NULL, r->timeout_seconds);
  remove_folder(folder);
  r->tests++;
  return end;
}

static bool still_fails(reducer *r, specimen *candidate) {
  if (r->has_result) {
    candidate->result = run_subject(&r->oracle, candidate->module, candidate->arguments).result;
    if (!candidate->result) return false;
  }
  ending end = run_test(r, *candidate);
  return end.how == r->failure.how && end.number == r->failure.number &&
         strstr(end.output, r->match);
}

static hlo_error *keep_value(void *context, const hlo_op *op, hlo_literal *const *operands,
                             size_t operand_count, hlo_literal *value) {
  (void)operands, (void)operand_count;
  const original *best = context;
  if (hlo_computation_op(hlo_module_entry(best->numbers.module), hlo_op_index(op)) == op)
    best->values[hlo_op_index(op)] = hold_literal(hlo_literal_retain(value));
  return NULL;
}

static void adopt(reducer *r, specimen better) {
  hlo_module_retain(better.module);
  if (better.arguments) hlo_literal_retain(better.arguments);
  if (better.result) hlo_literal_retain(better.result);
  release_to(r->mark);
  r->least = bulk_of(hold_module(better.module));
  hold_literal(better.arguments);
  hold_literal(better.result);
  r->smallest = better;
  size_t count = hlo_computation_op_count(hlo_module_entry(better.module));
  r->best = (original){number_module(better.module), better.arguments,
                       allocate(count, sizeof(hlo_literal *))};
  subject watched = r->oracle;
  watched.run.context = &r->best;
  watched.run.observe = keep_value;
  if (better.arguments) run_subject(&watched, better.module, better.arguments);
}

/* A file gets each success at once, so that an interrupted search has still done some good. */
static bool try_edit(reducer *r, edit change) {
  size_t mark = held_count();
  show_progress("%zu instructions left after %zu tests", r->least.ops, r->tests);
  specimen candidate = apply_edit(&r->best, change);
  if (!candidate.module || !is_less(bulk_of(candidate.module), r->least) ||
      !still_fails(r, &candidate)) {
    release_to(mark);
    return false;
  }
  if (!is_stream(r->output)) save(candidate, r->output);
  adopt(r, candidate);
  return true;
}

static const hlo_op *op_numbered(const numbering *numbers, size_t number) {
  size_t c = 0;
  while (c < numbers->computation_count && numbers->first_op[c + 1] <= number) c++;
  return hlo_computation_op(hlo_module_computation(numbers->module, c),
                            number - numbers->first_op[c]);
}

static const hlo_computation *best_entry(const reducer *r) {
  return hlo_module_entry(r->best.numbers.module);
}

static size_t entry_start(const reducer *r) {
  return r->best.numbers.first_op[computation_number(&r->best.numbers, best_entry(r))];
}

static void return_earlier(reducer *r, size_t stride) {
  for (size_t i = stride - 1; i + 1 < hlo_computation_op_count(best_entry(r)); i += stride)
    try_edit(r, (edit){.kind = RETURN_OP, .op = entry_start(r) + i});
}

static void cut_ranges(reducer *r, size_t stride) {
  for (size_t end = r->least.ops; end > 0; end = end < r->least.ops ? end : r->least.ops) {
    size_t length = stride < end ? stride : end;
    end -= length;
    try_edit(r, (edit){.kind = CUT_OPS, .op = end, .amount = length});
  }
}

static bool is_alike(const hlo_shape *a, const hlo_shape *b) {
  return hlo_shape_type(a) == hlo_shape_type(b) && hlo_shape_rank(a) == hlo_shape_rank(b);
}

static void simplify_op(reducer *r, size_t number) {
  const hlo_op *op = op_numbered(&r->best.numbers, number);
  bool is_result = op == hlo_computation_root(best_entry(r)) && has_opcode(op, "tuple");
  for (size_t k = 0; k < hlo_op_operand_count(op); k++) {
    if (is_result && try_edit(r, (edit){.kind = DROP_RESULT, .op = number, .amount = k})) return;
    if (is_alike(hlo_op_shape(op), hlo_op_shape(hlo_op_operand(op, k))) &&
        try_edit(r, (edit){.kind = BYPASS_OP, .op = number, .amount = k}))
      return;
  }
  if (!has_opcode(op, "call") && !has_opcode(op, "conditional") && !has_opcode(op, "while")) return;
  for (size_t k = 0; k < hlo_op_callee_count(op); k++)
    if (try_edit(r, (edit){.kind = INLINE_OP, .op = number, .amount = k})) return;
}

/* The largest size or bound in the module that is below `limit`, or 0. */
static int64_t largest_bound_below(const hlo_module *module, int64_t limit) {
  int64_t largest = 0;
  for (size_t c = 0; c < hlo_module_computation_count(module); c++) {
    const hlo_computation *computation = hlo_module_computation(module, c);
    for (size_t i = 0; i < hlo_computation_op_count(computation); i++) {
      const hlo_shape *shape = hlo_op_shape(hlo_computation_op(computation, i));
      for (size_t d = 0; d < hlo_shape_rank(shape); d++)
        if (hlo_shape_dims(shape)[d] < limit && hlo_shape_dims(shape)[d] > largest)
          largest = hlo_shape_dims(shape)[d];
    }
  }
  return largest;
}

/* Tries 1, and then ever closer to the old bound. */
static void lower_bounds(reducer *r) {
  for (int64_t bound = INT64_MAX; (bound = largest_bound_below(r->best.numbers.module, bound)) > 1;)
    for (int64_t less = bound - 1; less > 0; less /= 2)
      if (try_edit(
              r, (edit){.kind = LOWER_BOUND, .amount = (size_t)(bound - less), .old_bound = bound}))
        break;
}

/* Long strides come first, so that most of a large module goes in a few tests. */
static void search(reducer *r) {
  bulk before;
  do {
    before = r->least;
    for (size_t stride = (r->least.ops + 1) / 2; stride > 0; stride /= 2) {
      if (stride >= r->least.ops) continue;
      return_earlier(r, stride);
      cut_ranges(r, stride);
    }
    for (size_t number = r->least.ops; number-- > 0;)
      if (number < r->least.ops) simplify_op(r, number);
    lower_bounds(r);
  } while (is_less(r->least, before));
}

static bool has_form_of(const hlo_shape *actual, const hlo_shape *declared) {
  size_t count = hlo_shape_tuple_size(declared);
  bool is_same = is_alike(actual, declared) && hlo_shape_tuple_size(actual) == count;
  for (size_t i = 0; i < count && is_same; i++)
    is_same = has_form_of(hlo_shape_tuple_element(actual, i), hlo_shape_tuple_element(declared, i));
  return is_same;
}

/* Edits rely on the arguments' types and ranks, even where the reference cannot run the module. */
static bool fits(specimen input) {
  const hlo_computation *entry = hlo_module_entry(input.module);
  const hlo_shape *shapes = hlo_literal_shape(input.arguments);
  bool is_fit = hlo_shape_tuple_size(shapes) == hlo_computation_parameter_count(entry);
  for (size_t i = 0; i < hlo_shape_tuple_size(shapes) && is_fit; i++)
    is_fit = has_form_of(hlo_shape_tuple_element(shapes, i),
                         hlo_op_shape(hlo_computation_parameter(entry, i)));
  return is_fit;
}

/* If the input's tied sizes are equal then so must a candidate's be, or a backend could be blamed
 * for a case that XLA leaves open. */
static specimen load_specimen(const invocation *call, reducer *r) {
  specimen input = {.module = load_module(call)};
  hlo_literal *result = NULL;
  const char *path = input_path(call->operands[0]);
  if (is_snapshot(path)) must(hlo_snapshot_load(path, NULL, &input.arguments, &result));
  hold_literal(input.arguments);
  r->has_result = hold_literal(result);
  if (!input.arguments || (!result && !hlo_shape_tuple_size(hlo_literal_shape(input.arguments))))
    return (specimen){.module = input.module};
  double start = seconds_now();
  r->oracle.compile.strict = true;
  attempt run = run_subject(&r->oracle, input.module, input.arguments);
  r->oracle.compile.strict = run.result != NULL;
  if (!run.result) run = run_subject(&r->oracle, input.module, input.arguments);
  if (!run.result && (result || !fits(input))) die("%s: %s", path, run.failure);
  r->oracle.run.timeout_seconds = patience_since(start, 0.1, r->timeout_seconds);
  if (result) input.result = run.result;
  return input;
}

static const char *default_output(const char *input, const char *suffix) {
  if (is_stream(input)) return "/dev/stdout";
  const char *dot = strrchr(basename(input), '.');
  return formatted("%.*s.reduced%s", (int)(dot ? (size_t)(dot - input) : strlen(input)), input,
                   suffix);
}

static int reduce(const invocation *call) {
  reducer r = {.test = required_flag(call, "--test"),
               .match = has_flag(call, "--match") ? flag_text(call, "--match") : "",
               .timeout_seconds = flag_number(call, "--timeout", COMMAND_SECONDS),
               .oracle = reference_subject};
  if (has_flag(call, "--output")) r.output = module_output_path(call);
  r.oracle.run.timeout_seconds = r.timeout_seconds;
  specimen input = load_specimen(call, &r);
  r.suffix = input.arguments || has_suffix(call->operands[0], ".pb") ? ".pb" : ".hlo";
  if (!r.output) r.output = default_output(input_path(call->operands[0]), r.suffix);

  double began = seconds_now();
  r.failure = run_test(&r, input);
  r.timeout_seconds = patience_since(began, 5, r.timeout_seconds);
  if (succeeded(r.failure))
    die("the test succeeds on %s%s; it must fail on what is to be kept", call->operands[0],
        r.has_result ? ", given the reference's result" : "");
  if (!strstr(r.failure.output, r.match))
    die("the test does not print `%s`; it %s", r.match, ending_text(r.failure));
  fprintf(stderr, "The test %s\n", ending_text(r.failure));
  if (!is_stream(r.output)) save(input, r.output);

  r.mark = held_count();
  adopt(&r, input);
  bulk start = r.least;
  try_edit(&r, (edit){.kind = NO_EDIT});
  search(&r);
  clear_progress();
  if (is_stream(r.output)) save(r.smallest, r.output);
  fprintf(stderr, "Reduced %zu instructions to %zu in %zu tests: %s\n", start.ops, r.least.ops,
          r.tests, r.output);
  return STATUS_OK;
}

const command reduce_command = {
    .name = "reduce",
    .usage = "MODULE --test COMMAND",
    .summary = "Shrinks a module's instructions and bounds while a command still fails on it",
    .details =
        "COMMAND is run by the shell with a candidate's path appended, or as $1. It must keep\n"
        "failing with the same status or signal. A snapshot's arguments shrink with it, and\n"
        "its result is computed anew by the reference engine.",
    .example = "dynhlo reduce crash.hlo --test 'my-compiler --verify' --match 'Check failed'",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {FLAGS({"--test", "COMMAND", "Fails on the modules to keep"},
                    {"--match", "TEXT", "What it must also print"},
                    {"--timeout", "SECONDS", "When it counts as hung (default: 60); 0 is no limit"},
                    {"--output", "OUT",
                     "Where to write (default: MODULE's name with .reduced); - for stdout"}),
              module_flags},
    .run = reduce};
