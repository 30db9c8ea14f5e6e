#include "stablehlo/entry.h"

#include "hlo/unbounded.h"

#include <inttypes.h>

typedef struct parameter {
  hlo_shape type;
  const char *name;
  byte_string written; /* Its name in the text. */
  bool is_dropped;     /* The function does not take it. */
} parameter;

typedef VECTOR(parameter) parameter_list;

static const char *public_names(const lowering *state) {
  enum { MOST_LISTED = 8 };
  text out = {.memory = scratch()};
  for (size_t i = 0; i < state->public_functions.count && i < MOST_LISTED; i++)
    text_printf(&out, "%s@%.80s", i ? ", " : " (",
                mlir_find(state->public_functions.at[i]->attributes, "sym_name")->text.at);
  if (out.size) text_add(&out, state->public_functions.count > MOST_LISTED ? "...)" : ")");
  return text_string(&out);
}

/* The one that is asked for; or else @main; or else the only one that is not private. */
const mlir_op *entry_function(lowering *state, const entry_request *input) {
  const char *wanted = input->options->entry, *name = wanted ? wanted + (*wanted == '@') : "main";
  const mlir_op *entry = map_get(&state->functions, name, strlen(name));
  if (entry) return entry;
  state->module->place = 0;
  size_t count = state->public_functions.count;
  if (wanted)
    fail(HLO_INVALID, "there is no function @%s; %zu are public%s", name, count,
         public_names(state));
  if (count != 1)
    fail(HLO_INVALID,
         "there is no function @main, and %zu public functions to stand in for it%s; "
         "pass --entry NAME, or set `entry` in the read options",
         count, public_names(state));
  return state->public_functions.at[0];
}

/* MLIR's own names, such as %0 and %arg0, only count arguments, some of which are not parameters.
 */
static const char *op_name(byte_string written, size_t number) {
  const char *name = written.size ? arena_string(scratch(), written.at, written.size) : "";
  const char *digits = strncmp(name, "arg", 3) ? name : name + 3;
  return digits[strspn(digits, "0123456789")] ? name : arena_printf(scratch(), "arg%zu", number);
}

static const char *argument_name(lowering *state, const mlir_value *argument) {
  const mlir_attribute *given = mlir_find(argument->attributes, "jax.arg_info");
  if (!given) given = mlir_find(argument->attributes, "jax.global_constant");
  const char *name = given ? mlir_text(state->module, given) : mlir_locate(argument->location).name;
  if (name) spend_on_bytes(state, strlen(name));
  return name;
}

/* A polymorphic export's main only checks sizes; the function that it then calls has the names. */
static const char **parameter_names(lowering *state, const mlir_region *body, bool is_main) {
  static const char wrapped[] = "_wrapped_jax_export_main";
  size_t count = body->arguments.count;
  const mlir_op *inner = map_get(&state->functions, wrapped, sizeof wrapped - 1);
  mlir_values named = body->arguments;
  if (is_main && inner && inner->regions.count && inner->regions.at->arguments.count >= count)
    named = inner->regions.at->arguments;
  const char **names = NEW_ARRAY(scratch(), const char *, count);
  for (size_t i = 0; i < count; i++) {
    names[i] = argument_name(state, body->arguments.at[i]);
    if (!names[i]) names[i] = argument_name(state, named.at[named.count - count + i]);
  }
  return names;
}

/* What a leaf's name has before its path, as `params` in params['w']; or NULL. */
static const char *root_name(const export_argument *leaf, const char *name) {
  if (!name || !leaf->path || strlen(name) <= strlen(leaf->path)) return NULL;
  size_t size = strlen(name) - strlen(leaf->path);
  return strcmp(name + size, leaf->path) != 0 ? NULL : arena_string(scratch(), name, size);
}

/* Only the bytecode has names, so a dropped leaf takes its own from a kept one beside it. */
static void name_dropped(lowering *state, const jax_export *export, parameter *leaves) {
  const char **roots = NEW_ARRAY(scratch(), const char *, export->argument_count);
  for (size_t i = 0; i < export->argument_count; i++) {
    const export_argument *leaf = &export->arguments[i];
    if (!roots[leaf->root]) roots[leaf->root] = root_name(leaf, leaves[i].name);
  }
  for (size_t i = 0; i < export->argument_count; i++) {
    const export_argument *leaf = &export->arguments[i];
    const char *root = roots[leaf->root] ? roots[leaf->root] : leaf->keyword;
    if (!leaf->dropped_type || !root || !leaf->path) continue;
    leaves[i].name = arena_printf(scratch(), "%s%s", root, leaf->path);
    spend_on_bytes(state, strlen(leaves[i].name));
  }
}

/* An export is called with all its arguments, though its bytecode lacks the unused ones. Any tokens
 * come before them. */
static parameter_list with_dropped(lowering *state, const jax_export *export, parameter_list kept) {
  if (kept.count < export->kept_count)
    fail(HLO_INVALID, "the export keeps %zu arguments, but @main takes %zu", export->kept_count,
         kept.count);
  parameter_list all = {0};
  size_t tokens = kept.count - export->kept_count, next = 0;
  for (size_t i = 0; i < tokens + export->argument_count; i++) {
    const hlo_shape *dropped = i < tokens ? NULL : export->arguments[i - tokens].dropped_type;
    PUSH(scratch(), all,
         dropped ? (parameter){.type = *dropped, .is_dropped = true} : kept.at[next++]);
  }
  if (all.count > kept.count) name_dropped(state, export, all.at + tokens);
  return all;
}

static bool takes_platform(const mlir_region *body) {
  if (!body->arguments.count) return false;
  const mlir_value *first = body->arguments.at[0];
  const mlir_attribute *role = mlir_find(first->attributes, "jax.global_constant");
  return role && role->kind == MLIR_TEXT && !strcmp(role->text.at, "_platform_index") &&
         shape_is_scalar(first->type) && type_is(first->type->type, KINDS_INTEGER);
}

op_list entry_arguments(lowering *state, const entry_request *input, const mlir_op *function) {
  const hlo_read_options *options = input->options;
  const mlir_region *body = site_region(&(site){.lowering = state, .op = function}, 0);
  bool is_main = function == map_get(&state->functions, "main", strlen("main"));
  hlo_builder *builder = state->entry;
  spend_on_types(state, body->arguments);
  op_list arguments = {NEW_ARRAY(scratch(), hlo_op *, body->arguments.count), 0};

  /* As a constant, the platform leaves only the CPU's branch of each choice to be lowered. */
  int64_t platform = input->platform;
  if (platform >= 0 && takes_platform(body))
    arguments.at[arguments.count++] =
        hlo_constant_int(builder, body->arguments.at[0]->type->type, platform);
  else if (platform >= 0 && is_main)
    fail(HLO_INVALID, "several platforms are given, but @main does not take a platform's index");

  const char **names = parameter_names(state, body, is_main);
  parameter_list parameters = {0};
  for (size_t i = arguments.count; i < body->arguments.count; i++)
    PUSH(scratch(), parameters,
         (parameter){.type = *body->arguments.at[i]->type,
                     .name = names[i],
                     .written = body->arguments.at[i]->name});
  if (input->export && is_main) parameters = with_dropped(state, input->export, parameters);
  check_given_bounds(options, parameters.count);
  for (size_t i = 0; i < parameters.count; i++) {
    const parameter *next = &parameters.at[i];
    bound_request request = {options, i, next->name, input->prefers_samples, mlir_type_string};
    const hlo_shape *shape = parameter_with_bounds(scratch(), &request, next->type);
    builder_set_source(builder, next->name ? &(op_source){.name = next->name} : NULL);
    hlo_op *op = hlo_parameter(builder, (int64_t)i, shape, op_name(next->written, i));
    if (!next->is_dropped) arguments.at[arguments.count++] = op;
  }
  builder_set_source(builder, NULL);
  return arguments;
}
