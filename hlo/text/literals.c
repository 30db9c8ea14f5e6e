#include "hlo/text/syntax.h"

#include <inttypes.h>

/* Past this, an array's size is checked against the text's before any memory is taken; and an empty
 * array is written as `{...}`, not as that many pairs of braces. */
enum { MANY_ELEMENTS = 4096 };

static void scan_elements(scanner *in, hlo_literal *array, int dimension, int64_t *index) {
  const hlo_shape *shape = &array->shape;
  const char *place = scan_place(in);
  int64_t count = 0, size = shape->dims[dimension];
  for (; scan_item(in, "{}", (size_t)count); count++) {
    if (count == size)
      scan_fail(in, in->at, "dimension %d of %s has only %" PRId64 " elements", dimension,
                shape_string(shape), size);
    if (dimension + 1 == shape->rank)
      scan_element(in, shape->type, array->data, (*index)++);
    else
      scan_elements(in, array, dimension + 1, index);
  }
  bool is_empty_array = dimension == 0 && count == 0 && shape_element_count(shape) == 0;
  if (count < size && !is_empty_array)
    scan_fail(in, place, "dimension %d of %s has %" PRId64 " elements, but this list has %" PRId64,
              dimension, shape_string(shape), size, count);
}

static bool accept_ellipsis(scanner *in) {
  const char *place = in->at;
  if (scan_accept(in, '{') && scan_accept_symbol(in, "...") && scan_accept(in, '}')) return true;
  in->at = place;
  return false;
}

static hlo_literal *scan_value(scanner *in, const hlo_shape *shape);

static hlo_literal *scan_tuple_value(scanner *in, const hlo_shape *shape) {
  hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, shape->count);
  bool is_whole = true;
  scan_expect(in, '(');
  for (size_t i = 0; i < shape->count; i++) {
    if (i) scan_expect(in, ',');
    elements[i] = scan_value(in, shape->elements[i]);
    if (!elements[i]) is_whole = false;
  }
  scan_expect(in, ')');
  return is_whole ? literal_tuple(elements, shape->count) : NULL;
}

/* NULL where elements were left out. */
static hlo_literal *scan_value(scanner *in, const hlo_shape *shape) {
  bool is_array = shape_is_array(shape);
  int64_t count = is_array ? shape_element_count(shape) : 0, index = 0;
  if (accept_ellipsis(in)) return is_array && !count ? literal_new(shape) : NULL;
  if (shape_is_tuple(shape)) return scan_tuple_value(in, shape);
  if (shape->type == HLO_TOKEN) {
    scan_accept_word(in, "token");
    return literal_new(shape);
  }
  if (!is_array) scan_fail(in, in->at, "a literal cannot be %s", shape_string(shape));
  if (count > MANY_ELEMENTS && count > in->end - in->at)
    scan_fail(in, in->at, "%s has %" PRId64 " elements, but the text ends before that many",
              shape_string(shape), count);
  hlo_literal *array = literal_new(shape);
  if (shape->rank)
    scan_elements(in, array, 0, &index);
  else
    scan_element(in, shape->type, array->data, 0);
  return array;
}

const hlo_literal *scan_constant(scanner *in, const hlo_shape *shape) {
  arena_mark mark = arena_position(scratch());
  const hlo_literal *literal = scan_value(in, shape);
  if (literal) literal_hold(in->memory, literal);
  arena_rewind(scratch(), mark);
  return literal;
}

/* In `f32[2]{0} {1, 2}` the first braces are a layout; in `f32[1]{0}` they are the elements. */
static bool is_at_literal_layout(scanner *in, const hlo_shape *shape) {
  const char *place = in->at;
  if (scan_peek(in) != '{') return false;
  size_t size = dictionary_size((byte_string){in->at, (size_t)(in->end - in->at)});
  in->at += size;
  int next = scan_peek(in);
  in->at = place;
  return size && (shape->rank ? next == '{' : next != END_OF_TEXT && next != ',' && next != ')');
}

/* A literal in which each array comes with its shape. */
static hlo_literal *scan_literal(scanner *in, int depth) {
  if (scan_peek(in) == '(') {
    check_room_for_tuple(depth);
    VECTOR(hlo_literal *) elements = {0};
    while (scan_item(in, "()", elements.count))
      PUSH(&in->temporary, elements, scan_literal(in, depth + 1));
    return literal_tuple(elements.at, elements.count);
  }
  hlo_shape shape = scan_array_shape(in);
  if (is_at_literal_layout(in, &shape)) scan_layout(in, &shape);
  const char *place = scan_place(in);
  hlo_literal *literal = scan_value(in, &shape);
  if (!literal) scan_fail(in, place, "this literal's elements were left out");
  return literal;
}

static void read_literal(scanner *in, void *value) {
  *(const hlo_literal **)value = literal_hold(in->memory, scan_literal(in, 0));
}

hlo_literal *parse_literal(byte_string source, const char *name) {
  const hlo_literal *literal;
  scan_source(source, name ? name : "<literal>", scratch(), read_literal, &literal);
  return (hlo_literal *)literal;
}

static void emit_elements(text *out, const hlo_literal *array, int dimension, int64_t *index) {
  if (dimension == array->shape.rank) {
    print_element(out, array->shape.type, array->data, (*index)++);
    return;
  }
  text_add_char(out, '{');
  for (int64_t i = 0; i < array->shape.dims[dimension]; i++) {
    if (i) text_append(out, ", ", 2);
    emit_elements(out, array, dimension + 1, index);
  }
  text_add_char(out, '}');
}

static bool is_vast_and_empty(const hlo_shape *shape) {
  int64_t lists = 1;
  for (int i = 0; i < shape->rank; lists *= shape->dims[i++])
    if (shape->dims[i] == 0) return lists > MANY_ELEMENTS;
  return false;
}

typedef enum literal_style { ELEMENTS_ONLY, WITH_SHAPES, WITH_LAYOUTS } literal_style;

static void emit_literal(text *out, const hlo_literal *literal, literal_style style) {
  const hlo_shape *shape = &literal->shape;
  if (shape_is_tuple(shape)) {
    text_add_char(out, '(');
    for (size_t i = 0; i < shape->count; i++) {
      emit_separator(out, ", ", i);
      emit_literal(out, literal->elements[i], style);
    }
    text_add_char(out, ')');
    return;
  }
  if (!shape_is_array(shape)) {
    text_add(out, style == ELEMENTS_ONLY ? "token" : "token[]");
    return;
  }
  if (style != ELEMENTS_ONLY) {
    shape_write(out, shape);
    for (int i = shape->rank; style == WITH_LAYOUTS && i-- > 0;)
      text_printf(out, "%s%d%s", i + 1 == shape->rank ? "{" : "", i, i ? "," : "}");
    text_add_char(out, ' ');
  }
  if (is_vast_and_empty(shape))
    text_add(out, "{...}");
  else
    emit_elements(out, literal, 0, &(int64_t){0});
}

void emit_constant(text *out, const hlo_literal *literal) {
  if (literal)
    emit_literal(out, literal, ELEMENTS_ONLY);
  else
    text_add(out, "{...}");
}

void print_literal(text *out, const hlo_literal *literal) {
  emit_literal(out, literal, WITH_SHAPES);
}

/* Without a layout, XLA would take a vector's elements for one. */
static void write_literal(text *out, const void *value) {
  emit_literal(out, *(const hlo_literal *const *)value, WITH_LAYOUTS);
}

const value_syntax literal_syntax = {read_literal, write_literal, pointer_is_given};
