/* The VJP that a serialized export carries, as the source of its module's derivatives. */
#include "builder/transforms/flat/rules.h"
#include "stablehlo/stablehlo.h"

#include <string.h>

typedef struct export_source {
  rule_source source;
  const hlo_module *module; /* Which holds this. */
  byte_string file;
  const char *name, *platforms;
  int64_t order; /* Of the module, within the file. */
} export_source;

static derivative_rule derive_from_export(hlo_builder *builder, const rule_source *source,
                                          int_list wrt, bool is_reverse);

static void attach_source(hlo_module *module, byte_string file, const hlo_read_options *options) {
  arena *memory = &module->memory;
  export_source *source = NEW(memory, export_source);
  *source = (export_source){
      .source = {derive_from_export},
      .module = module,
      .file = {arena_string(memory, file.at, file.size), file.size},
      .name = options->name ? arena_printf(memory, "%s", options->name) : NULL,
      .platforms = options->platforms ? arena_printf(memory, "%s", options->platforms) : NULL,
      .order = options->vjp_order};
  module->rule_source = &source->source;
}

void stablehlo_keep_vjp(hlo_module *module, byte_string source, const hlo_read_options *options) {
  const char *entry = options->entry ? options->entry + (*options->entry == '@') : "main";
  if (!strcmp(entry, "main") && export_read(source, options->vjp_order).has_vjp)
    attach_source(module, source, options);
}

/* It takes its bounds from the function's arguments and results, as from samples. */
static const hlo_module *read_vjp(const export_source *from, op_vector samples) {
  hlo_literal **arguments = NEW_ARRAY(scratch(), hlo_literal *, samples.count);
  for (size_t i = 0; i < samples.count; i++) {
    arguments[i] = NEW(scratch(), hlo_literal);
    arguments[i]->shape = *samples.at[i]->shape;
  }
  hlo_read_options options = {sizeof options,
                              .name = from->name,
                              .arguments = arguments,
                              .argument_count = samples.count,
                              .platforms = from->platforms,
                              .vjp_order = from->order + 1};
  hlo_module *vjp = stablehlo_read(from->file, &options, &(const char *volatile){NULL});
  attach_source(vjp, from->file, &options);
  return vjp;
}

/* JAX gives the cotangent of an integer no values, but has a pred array stand for it. */
static hlo_op *no_cotangent(sketch *sk, const hlo_op *value, const hlo_shape *declared) {
  form flags = form_of(sk, value);
  flags.shape.type = HLO_PRED;
  flags.shape.rank = (int)lesser(flags.shape.rank, declared->rank); /* A key's data has one more. */
  return filled_form(sk, &flags, 0);
}

static derivative_rule derive_from_export(hlo_builder *builder, const rule_source *source,
                                          int_list wrt, bool is_reverse) {
  const export_source *from = (const export_source *)source;
  const hlo_computation *function = hlo_import(builder, from->module);
  if (!is_reverse) function = from->module->entry;
  shape_list parameters = parameter_leaf_shapes(function),
             outputs = leaf_shapes(function->root->shape);
  size_t input_count = parameters.count;
  for (size_t o = 0; o < outputs.count; o++)
    if (type_is(outputs.at[o]->type, KINDS_INEXACT)) PUSH(scratch(), parameters, outputs.at[o]);
  op_vector in;
  sketch *sk = sketch_taking(builder, "exported_vjp", parameters, &in);
  op_vector operands = op_range(in, 0, input_count),
            results = call_rule_on(sk, function, operands, outputs);
  op_vector_extend(&operands, results);

  const hlo_module *module = read_vjp(from, operands);
  const hlo_computation *vjp = hlo_import(builder, module);
  if (!is_reverse) vjp = module->entry;
  shape_list taken = parameter_leaf_shapes(vjp), given = leaf_shapes(vjp->root->shape);
  if (taken.count != operands.count || given.count != input_count)
    fail(HLO_UNSUPPORTED, "the export's VJP does not have an array for each of its function's");
  for (size_t i = input_count, next = input_count; i < operands.count; i++)
    operands.at[i] = type_is(operands.at[i]->shape->type, KINDS_INEXACT)
                         ? in.at[next++]
                         : no_cotangent(sk, operands.at[i], taken.at[i]);
  op_vector cotangents = call_rule_on(sk, vjp, operands, given);
  for (size_t k = 0; k < wrt.count; k++) APPEND(results, cotangents.at[wrt.at[k]]);
  return (derivative_rule){sketch_close(sk, results), .is_reverse = true};
}
