/* The module, its functions, and regions. */
#include "hlo/donation.h"
#include "hlo/text/syntax.h"
#include "stablehlo/signature.h"
#include "stablehlo/stablehlo.h"
#include "stablehlo/write/writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A computation that many ops name is repeated in their regions up to this size, since compilers
 * look there for simple reducers and comparators. Otherwise each region calls it. */
enum { MOST_REPEATED_OPS = 64 };

static size_t *tally(map *counts, const void *key, size_t size) {
  void **slot = map_slot(counts, key, size);
  if (!*slot) *slot = NEW(scratch(), size_t);
  return *slot;
}

static size_t *tally_name(map *counts, const char *name) {
  return tally(counts, name, strlen(name));
}

static bool stands_in_regions(writer *w, const hlo_computation *computation) {
  return *tally(&w->uses, &computation, sizeof(void *)) <= 1 ||
         (computation->depth == 1 && computation->op_count <= MOST_REPEATED_OPS);
}

/* MLIR's bare names lack the `-` that XLA's may have. */
static const char *bare_name(const char *name) {
  char *bare = arena_printf(scratch(), "%s", readable_word(name));
  for (char *dash = bare; (dash = strchr(dash, '-'));) *dash = '_';
  return bare;
}

const char *symbol_of(writer *w, const hlo_computation *computation) {
  const char *symbol = map_get_pointer(&w->symbols, computation);
  if (symbol) return symbol;
  const char *wanted = symbol = arena_printf(scratch(), "@%s", bare_name(computation->name));
  size_t *suffix = tally_name(&w->symbol_names, wanted);
  while (*tally_name(&w->symbol_names, symbol))
    symbol = arena_printf(scratch(), "%s_%zu", wanted, (*suffix)++);
  *tally_name(&w->symbol_names, symbol) = 1;
  *map_pointer_slot(&w->symbols, computation) = (void *)symbol;
  PUSH(scratch(), w->functions, computation);
  return symbol;
}

value_list write_ops(writer *w, const hlo_computation *computation, value_list arguments) {
  value_list *values = NEW_ARRAY(scratch(), value_list, computation->op_count);
  for (size_t i = 0, first = 0; i < computation->parameter_count; i++) {
    const hlo_op *parameter = computation->parameters[i];
    values[parameter->index] = value_range(arguments, first, count_leaves(parameter->shape));
    first += values[parameter->index].count;
  }
  for (size_t i = 0; i < computation->op_count; i++) {
    const hlo_op *op = computation->ops[i];
    if (op->opcode == OP_PARAMETER) continue;
    value_list *in = NEW_ARRAY(scratch(), value_list, op->operand_count);
    for (size_t k = 0; k < op->operand_count; k++) in[k] = values[op->operands[k]->index];
    values[i] = write_op(&(written_op){w, op, in});
  }
  return values[computation->root->index];
}

/* The names by which users pass the parameters: the frontend's, or else those of the ops without
 * XLA's number, as far as they are distinct. */
static const char **parameter_names(const hlo_computation *entry) {
  size_t count = entry->parameter_count;
  const char **names = NEW_ARRAY(scratch(), const char *, count);
  map sources = {.memory = scratch()}, uses = {.memory = scratch()};
  for (size_t i = 0; i < count; i++) {
    const op_source *source = entry->parameters[i]->source;
    if (source && source->name) ++*tally_name(&sources, names[i] = source->name);
  }
  for (size_t i = 0; i < count; i++) {
    const char *own = entry->parameters[i]->name, *dot = strrchr(own, '.');
    bool is_numbered = dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")];
    if (!names[i] || *tally_name(&sources, names[i]) > 1)
      names[i] = is_numbered ? arena_string(scratch(), own, (size_t)(dot - own)) : own;
    ++*tally_name(&uses, names[i]);
  }
  for (size_t i = 0; i < count; i++)
    if (*tally_name(&uses, names[i]) > 1) names[i] = entry->parameters[i]->name;
  return names;
}

static void write_leaf_attributes(text *out, const sharding *split, size_t leaf, string_pairs pairs,
                                  bool is_donated) {
  text attributes = {.memory = scratch()};
  add_sharding(&attributes, leaf_sharding(split, leaf), 1);
  add_frontend_attributes(&attributes, pairs);
  if (is_donated) text_add(add_key(&attributes, "jax.buffer_donor"), "true");
  if (attributes.size) text_printf(out, " {%s}", text_string(&attributes));
}

/* Writes `(%a: type, ...)`. Only a function's arguments may have attributes. */
static value_list write_arguments(writer *w, const hlo_computation *computation, bool is_function) {
  const char **names = computation == w->module->entry ? parameter_names(computation) : NULL;
  const marked_leaf *donated = names ? donations_of(scratch(), w->module).donated.at : NULL;
  value_list arguments = {0};
  text_add_char(w->out, '(');
  for (size_t i = 0; i < computation->parameter_count; i++) {
    const hlo_op *parameter = computation->parameters[i];
    const op_annotations *notes = annotations_of(parameter);
    op_source source = parameter->source ? *parameter->source : (op_source){0};
    type_list types = leaf_types(parameter->shape);
    for (size_t leaf = 0; leaf < types.count; leaf++) {
      const char *name = arena_printf(scratch(), "%%arg%zu", w->value_count++);
      text_printf(w->out, "%s%s: ", arguments.count ? ", " : "", name);
      write_type(w->out, types.at[leaf]);
      if (is_function)
        write_leaf_attributes(w->out, notes->sharding, leaf, notes->frontend_attributes,
                              donated && donated[arguments.count].is_marked);
      if (names)
        source.name = shape_is_tuple(parameter->shape)
                          ? arena_printf(scratch(), "%s[%zu]", names[i], leaf)
                          : names[i];
      write_location(w->out, &source);
      PUSH(scratch(), arguments, (written_value){name, types.at[leaf]});
    }
  }
  text_add_char(w->out, ')');
  return arguments;
}

static void close_block(writer *w, const char *terminator, value_list results) {
  text_printf(w->out, "%*s%s", 2 * w->indent, "", terminator);
  for (size_t i = 0; i < results.count; i++)
    text_printf(w->out, "%s %s", i ? "," : "", results.at[i].name);
  if (results.count) text_add(w->out, " : ");
  write_types(w->out, types_of(results));
  text_printf(w->out, "\n%*s}", 2 * --w->indent, "");
}

void write_region(writer *w, written_region region) {
  const hlo_computation *computation = region.computation;
  value_list values = region.outer ? *region.outer : (value_list){0};
  text_add(w->out, "{\n");
  if (!region.outer) {
    text_printf(w->out, "%*s^bb0", 2 * w->indent, "");
    values = write_arguments(w, computation, false);
    text_add(w->out, ":\n");
  }
  w->indent++;
  if (stands_in_regions(w, computation)) {
    values = write_ops(w, computation, values);
  } else {
    const hlo_op *root = computation->root;
    statement call = start_statement(root, "func.call", values, leaf_types(root->shape));
    text_add(add_key(&call.attributes, "callee"), symbol_of(w, computation));
    values = write_statement(w, &call);
  }
  close_block(w, "stablehlo.return", values);
}

static void write_function(writer *w, const hlo_computation *computation) {
  bool is_entry = computation == w->module->entry;
  const hlo_op *root = computation->root;
  w->value_count = 0;
  w->indent = 2;
  text_printf(w->out, "  func.func %s %s", is_entry ? "public" : "private",
              symbol_of(w, computation));
  value_list arguments = write_arguments(w, computation, true);
  type_list results = leaf_types(root->shape);
  text_add(w->out, " -> (");
  for (size_t i = 0; i < results.count; i++) {
    emit_separator(w->out, ", ", i);
    write_type(w->out, results.at[i]);
    write_leaf_attributes(w->out, annotations_of(root)->sharding, i, (string_pairs){0}, false);
  }
  text_add_char(w->out, ')');
  const char *nesting = is_entry ? nested_signature(computation) : NULL;
  if (nesting) text_printf(w->out, " attributes {" SIGNATURE_KEY " = \"%s\"}", nesting);
  text_add(w->out, " {\n");
  close_block(w, "return", write_ops(w, computation, arguments));
  text_add_char(w->out, '\n');
}

int64_t device_count(const hlo_module *module, const char *key) {
  string_pairs header = annotations_of_module(module)->text_only;
  for (size_t i = 0; i < header.count; i++) {
    if (strcmp(header.at[i].key, key) != 0) continue;
    int64_t count = strtoll(header.at[i].value, NULL, 10);
    if (count >= 1 && count <= INT32_MAX) return count;
  }
  return 1;
}

/* The entry comes first, so that a dynamic module is refused by one of its parameters. */
static void survey(writer *w) {
  for (size_t c = w->module->computation_count; c-- > 0;) {
    const hlo_computation *computation = w->module->computations[c];
    if (computation != w->module->entry && !*tally(&w->uses, &computation, sizeof(void *)))
      continue;
    for (size_t i = 0; i < computation->op_count; i++) {
      const hlo_op *op = computation->ops[i];
      if (shape_has_dynamic(op->shape)) refuse_dynamic(op);
      for (size_t k = 0; k < op->callee_count + RULE_KINDS; k++) {
        const hlo_computation *named = callee_or_rule(op, k);
        if (named) ++*tally(&w->uses, &named, sizeof(void *));
      }
    }
  }
}

void stablehlo_write(text *out, const hlo_module *module) {
  writer w = {.out = out, .module = module, .builder = builder_new("expansions")};
  w.uses = w.symbols = w.symbol_names = (map){.memory = scratch()};
  survey(&w);
  hlo_import(w.builder, module);
  *tally_name(&w.symbol_names, "@main") = 1;
  *map_pointer_slot(&w.symbols, module->entry) = "@main";

  text attributes = {.memory = scratch()};
  text_printf(&attributes,
              "mhlo.num_partitions = %" PRId64 " : i32, mhlo.num_replicas = %" PRId64 " : i32",
              device_count(module, "num_partitions"), device_count(module, "replica_count"));
  add_frontend_attributes(&attributes, annotations_of_module(module)->frontend_attributes);
  text_printf(out, "module @%s attributes {%s} {\n", bare_name(module->name),
              text_string(&attributes));
  write_function(&w, module->entry);
  for (size_t i = 0; i < w.functions.count; i++) write_function(&w, w.functions.at[i]);
  text_add(out, "}\n");
}
