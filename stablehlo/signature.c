#include "stablehlo/signature.h"

#include "builder/transforms/flat/sketch.h"
#include "hlo/text/hlo_text.h"

#include <string.h>

size_t count_leaves(const hlo_shape *shape) {
  size_t count = !shape_is_tuple(shape);
  for (size_t i = 0; i < shape->count; i++) count += count_leaves(shape->elements[i]);
  return count;
}

const char *nested_signature(const hlo_computation *entry) {
  const hlo_shape *result = entry->root->shape;
  bool is_nested = result->count == 1 || result->depth > 1;
  text out = {.memory = scratch()};
  text_add_char(&out, '(');
  for (size_t i = 0; i < entry->parameter_count; i++) {
    is_nested |= shape_is_tuple(entry->parameters[i]->shape);
    shape_write(&out, entry->parameters[i]->shape);
    text_add(&out, ", ");
  }
  shape_write(&out, result);
  text_add_char(&out, ')');
  return is_nested ? text_string(&out) : NULL;
}

/* The leaves of a tuple `p` are called `p[0]`, `p[1]` and so on. */
static op_source source_of_parameter(const hlo_op *first_leaf, const hlo_shape *shape) {
  op_source source = first_leaf && first_leaf->source ? *first_leaf->source : (op_source){0};
  const char *index = source.name && shape_is_tuple(shape) ? strrchr(source.name, '[') : NULL;
  if (index) source.name = arena_string(scratch(), source.name, (size_t)(index - source.name));
  return source;
}

const hlo_computation *with_nested_signature(hlo_builder *builder, const hlo_computation *flat,
                                             const char *signature) {
  const hlo_shape *whole = parse_shape(scratch(), (byte_string){signature, strlen(signature)});
  size_t leaves = flat->parameter_count + count_leaves(flat->root->shape);
  if (!whole->count || count_leaves(whole) != leaves || flat->root->shape->depth > 1 ||
      count_leaves(whole->elements[whole->count - 1]) != count_leaves(flat->root->shape))
    fail(HLO_INVALID, "`" SIGNATURE_KEY "` does not fit the function; remove it");
  sketch *g = sketch_under(builder, flat->name);
  op_vector arguments = {0};
  for (size_t i = 0; i + 1 < whole->count; i++) {
    const hlo_shape *shape = whole->elements[i];
    op_source source =
        source_of_parameter(count_leaves(shape) ? flat->parameters[arguments.count] : NULL, shape);
    builder_set_source(builder, &source);
    hlo_op *parameter =
        hlo_parameter(g->builder, (int64_t)i, shape, arena_printf(scratch(), "arg%zu", i));
    builder_set_source(builder, NULL);
    op_vector_extend(&arguments, leaves_of(g, parameter));
  }
  op_vector results = leaves_of(g, hlo_call(g->builder, flat, arguments.at, arguments.count));
  return hlo_build_computation(
      g->builder, nest_leaves(g, whole->elements[whole->count - 1], results, &(size_t){0}));
}
