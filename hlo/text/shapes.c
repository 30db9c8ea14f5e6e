#include "hlo/text/syntax.h"
#include "hlo/unbounded.h"

#include <stddef.h>

static hlo_type scan_type(scanner *in) {
  byte_string word = scan_word(in);
  if (!word.size) scan_fail_expected(in, "a shape");
  hlo_type type = type_named(word.at, word.size);
  if (type != HLO_NO_TYPE && type != HLO_TUPLE) return type;
  if (word_equals(word, "b") && scan_peek(in) == '(')
    fail(HLO_UNSUPPORTED, "buffer shapes, `b(...)`, are not supported");
  const char *names[TYPE_COUNT] = {0};
  for (hlo_type known = HLO_PRED; known < TYPE_COUNT; known++)
    if (known != HLO_TUPLE && type_is_valid(known)) names[known] = type_name(known);
  scan_fail_unknown(in, "element type", word, names, TYPE_COUNT);
}

/* Layouts, as in {1,0:T(8,128)(2,1)S(1)} */

static int64_t scan_tile_size(scanner *in) {
  return scan_accept(in, '*') ? INT64_MIN : scan_integer(in);
}

static void read_tiles(scanner *in, void *value) {
  VECTOR(int_list) tiles = {0};
  do PUSH(in->memory, tiles, scan_list_of(in, "()", scan_tile_size));
  while (scan_peek(in) == '(');
  *(int_lists *)value = (int_lists){tiles.at, tiles.count};
}

static void write_tiles(text *out, const void *value) {
  const int_lists *tiles = value;
  for (size_t i = 0; i < tiles->count; i++) {
    emit_separator(out, ")(", i);
    for (size_t j = 0; j < tiles->at[i].count; j++) {
      emit_separator(out, ",", j);
      if (tiles->at[i].at[j] == INT64_MIN)
        text_add_char(out, '*');
      else
        emit_integer(out, tiles->at[i].at[j]);
    }
  }
}

static void read_splits(scanner *in, void *value) {
  layout_details *details = value;
  VECTOR(layout_split) splits = {0};
  do {
    scan_expect(in, '(');
    int64_t dimension = scan_integer(in);
    PUSH(in->memory, splits, (layout_split){dimension, scan_integers(in, ":)")});
  } while (scan_peek(in) == '(');
  SET_LIST(details->splits, splits);
}

static void write_splits(text *out, const void *value) {
  const layout_details *details = value;
  for (size_t i = 0; i < details->splits.count; i++) {
    emit_separator(out, ")(", i);
    emit_integer(out, details->splits.at[i].dimension);
    text_add_char(out, ':');
    emit_integers(out, "", details->splits.at[i].indices);
  }
}

static bool has_splits(const void *value) { return ((const layout_details *)value)->splits.count; }
static bool is_above_one(const void *value) { return *(const int64_t *)value > 1; }

static void read_number(scanner *in, void *value) {
  scan_expect(in, '(');
  *(int64_t *)value = scan_integer(in);
  scan_expect(in, ')');
}

static void write_number(text *out, const void *value) { integer_syntax.write(out, value); }

static void read_type(scanner *in, void *value) {
  scan_expect(in, '(');
  *(int64_t *)value = scan_type(in);
  scan_expect(in, ')');
}

static void write_type(text *out, const void *value) {
  int64_t type = *(const int64_t *)value;
  if (!type_is_valid(type)) fail(HLO_INVALID, "a layout names an unknown element type");
  text_add(out, type_name((hlo_type)type));
}

static const layout *scan_any_layout(scanner *in, const hlo_shape *shape, bool is_physical);

static void read_physical_shape(scanner *in, void *value) {
  scan_expect(in, '(');
  hlo_shape shape = scan_array_shape(in);
  if (scan_peek(in) == '{') shape.layout = scan_any_layout(in, &shape, true);
  *(const hlo_shape **)value = shape_keep(in->memory, shape);
  scan_expect(in, ')');
}

static void write_physical_shape(text *out, const void *value) {
  emit_shape(out, *(const hlo_shape *const *)value);
}

/* Readers take the parentheses; writers leave the outermost to their caller. */
static const value_syntax tiles = {read_tiles, write_tiles, list_is_given},
                          splits = {read_splits, write_splits, has_splits},
                          alignment = {read_number, write_number, is_above_one},
                          number = {read_number, write_number, integer_is_given},
                          type = {read_type, write_type, integer_is_given},
                          physical = {read_physical_shape, write_physical_shape, pointer_is_given};

static const field_syntax detail_fields[] = {
    {"T", &tiles, offsetof(layout_details, tiles), NULL},
    {"L", &alignment, offsetof(layout_details, tail_alignment), NULL},
    {"#", &type, offsetof(layout_details, index_type), NULL},
    {"*", &type, offsetof(layout_details, pointer_type), NULL},
    {"E", &number, offsetof(layout_details, element_bits), NULL},
    {"S", &number, offsetof(layout_details, memory_space), NULL},
    {"SC", &splits, 0, NULL},
    {"P", &physical, offsetof(layout_details, physical_shape), NULL},
    {"M", &number, offsetof(layout_details, metadata_prefix_bytes), NULL},
    {0}};

static const layout_details *scan_details(scanner *in, bool is_physical) {
  layout_details *details = NEW(in->memory, layout_details);
  for (uint64_t seen = 0; scan_peek(in) != '}';) {
    byte_string key = scan_word(in);
    if (!key.size && (scan_accept(in, '#') || scan_accept(in, '*'))) key.size = 1;
    const field_syntax *field = field_named(detail_fields, key);
    if (!field || (is_physical && field->syntax == &physical)) {
      in->at = key.at;
      scan_fail_expected(in, "`}` or a part of a layout, such as `T(8,128)`");
    }
    scan_once(in, key, &seen, (size_t)(field - detail_fields));
    field->syntax->read(in, (char *)details + field->offset);
  }
  return details;
}

static const layout *scan_any_layout(scanner *in, const hlo_shape *shape, bool is_physical) {
  const char *place = scan_place(in);
  scan_expect(in, '{');
  if (scan_accept(in, '}')) return NULL;
  int64_t order[MAX_RANK];
  int count = 0;
  uint32_t seen = 0;
  for (; is_decimal_digit(scan_peek(in)); scan_accept(in, ',')) {
    int64_t dimension = scan_integer(in);
    if (dimension >= shape->rank || set_has(seen, dimension)) {
      count = -1;
      break;
    }
    seen |= UINT32_C(1) << dimension;
    order[count++] = dimension;
  }
  if (count != shape->rank)
    scan_fail(in, place, "the layout of %s must list each of its dimensions once",
              shape_string(shape));
  layout *result = NEW(in->memory, layout);
  result->minor_to_major = int_list_copy(in->memory, order, (size_t)count);
  if (scan_accept(in, ':')) result->details = scan_details(in, is_physical);
  scan_expect(in, '}');
  return result;
}

const layout *scan_layout(scanner *in, const hlo_shape *shape) {
  return scan_any_layout(in, shape, false);
}

static void emit_layout(text *out, const layout *order) {
  bool has_details = order->details && any_field_is_given(detail_fields, order->details);
  if (!has_details && !order->minor_to_major.count) return;
  text_add_char(out, '{');
  emit_integers(out, "", order->minor_to_major);
  if (has_details) text_add_char(out, ':');
  for (const field_syntax *field = detail_fields; has_details && field->name; field++) {
    const void *value = (const char *)order->details + field->offset;
    if (!field->syntax->is_given(value)) continue;
    text_printf(out, "%s(", field->name);
    field->syntax->write(out, value);
    text_add_char(out, ')');
  }
  text_add_char(out, '}');
}

/* Shapes */

void check_room_for_tuple(int depth) {
  if (depth == MAX_TUPLE_DEPTH) fail(HLO_LIMIT, "tuples nest more than %d deep", MAX_TUPLE_DEPTH);
}

bool scan_is_at_shape(scanner *in) {
  if (scan_peek(in) == '(') return true;
  byte_string word = scan_word(in);
  bool is_shape = (word.size && scan_peek(in) == '[') || word_equals(word, "b");
  in->at = word.at;
  return is_shape;
}

static hlo_shape scan_dimensions(scanner *in, bool takes_unbounded) {
  const char *place = scan_place(in);
  hlo_shape shape = {.type = scan_type(in)};
  bool is_unbounded[MAX_RANK] = {0};
  for (size_t i = 0; scan_item(in, "[]", i); i++) {
    if (scan_peek(in) == '?' && !takes_unbounded)
      fail(HLO_UNSUPPORTED, "this dimension needs a bound: write `<=N` for `?`");
    bool is_open = scan_accept(in, '?'), is_dynamic = is_open || scan_accept_symbol(in, "<=");
    shape_append(&shape, is_open ? 0 : scan_integer(in), is_dynamic);
    in->has_unbounded |= is_unbounded[i] = is_open;
  }
  const char *after = in->at;
  in->at = place;
  shape_check(&shape);
  in->at = after;
  for (int d = 0; d < shape.rank; d++)
    if (is_unbounded[d]) shape.dims[d] = UNBOUNDED;
  return shape;
}

hlo_shape scan_array_shape(scanner *in) { return scan_dimensions(in, false); }

/* A `{` after a computation's result opens its body, not a layout. */
static bool is_at_layout(scanner *in) {
  const char *place = in->at;
  int next = scan_accept(in, '{') ? scan_peek(in) : END_OF_TEXT;
  in->at = place;
  return is_decimal_digit(next) || next == ':' || next == '}';
}

/* Where the shape that is next seems to end. A wrong guess costs only a miss in the cache, and
 * never runs on into a computation's body, whose strings need not close their brackets. */
static const char *guess_shape_end(const scanner *in) {
  size_t depth = 0;
  for (const char *at = in->at; at < in->end; at++) {
    switch (*at) {
    case '(':
    case '[':
    case '{': depth++; break;
    case ')':
    case ']':
    case '}':
      if (depth-- > 1) break;
      if (*at != ']' || at + 1 == in->end || at[1] != '{') return at + 1;
      break;
    case '=':
      if (at == in->at || at[-1] != '<') return in->at;
      break;
    case '/': /* Pass XLA's own comments. Others could hide brackets. */
      if (in->end - at < 9 || memcmp(at, "/*index=", 8) != 0) return in->at;
      for (at += 8; in->end - at > 2 && is_decimal_digit(*at);) at++;
      if (in->end - at < 2 || at[0] != '*' || *++at != '/') return in->at;
    }
  }
  return in->at;
}

static const hlo_shape *scan_nested_shape(scanner *in, int depth);

static const hlo_shape *scan_new_shape(scanner *in, int depth) {
  if (scan_peek(in) != '(') {
    hlo_shape shape = scan_dimensions(in, in->takes_unbounded);
    if (is_at_layout(in)) shape.layout = scan_layout(in, &shape);
    return shape_keep(in->memory, shape);
  }
  check_room_for_tuple(depth);
  VECTOR(const hlo_shape *) elements = {0};
  while (scan_item(in, "()", elements.count))
    PUSH(&in->temporary, elements, scan_nested_shape(in, depth + 1));
  return shape_tuple(in->memory, elements.at, elements.count);
}

/* Modules repeat a few shapes very often, so those with equal text are read and kept once. */
static const hlo_shape *scan_nested_shape(scanner *in, int depth) {
  const char *start = scan_place(in), *end = guess_shape_end(in);
  size_t size = (size_t)(end - start);
  const hlo_shape *shape = size ? map_get(&in->shapes, start, size) : NULL;
  if (shape) {
    in->at = end;
    if (shape_is_tuple(shape) || shape->layout || !is_at_layout(in)) return shape;
    in->at = start;
  }
  shape = scan_new_shape(in, depth);
  if (in->at == end) *map_slot(&in->shapes, start, size) = (void *)shape;
  return shape;
}

/* Most often a shape is the one before. With a layout or as a tuple, its text cannot go on. */
const hlo_shape *scan_shape(scanner *in) {
  const char *start = scan_place(in);
  byte_string last = in->last_shape_text;
  if (last.size && last.size <= (size_t)(in->end - start) && !memcmp(start, last.at, last.size)) {
    in->at += last.size;
    return in->last_shape;
  }
  const hlo_shape *shape = scan_nested_shape(in, 0);
  if (shape->layout || shape_is_tuple(shape)) {
    in->last_shape = shape;
    in->last_shape_text = (byte_string){start, (size_t)(in->at - start)};
  }
  return shape;
}

static void read_shape(scanner *in, void *result) { *(const hlo_shape **)result = scan_shape(in); }

const hlo_shape *parse_shape(arena *memory, byte_string source) {
  const hlo_shape *shape;
  scan_source(source, "<shape>", memory, read_shape, &shape);
  return shape;
}

void emit_shapes(text *out, const char *brackets, const hlo_shape *const *shapes, size_t count) {
  text_add_char(out, brackets[0]);
  for (size_t i = 0; i < count; i++) {
    emit_separator(out, ", ", i);
    if (i && i % 5 == 0) text_printf(out, "/*index=%zu*/", i);
    emit_shape(out, shapes[i]);
  }
  text_add_char(out, brackets[1]);
}

void emit_shape(text *out, const hlo_shape *shape) {
  if (shape_is_tuple(shape)) {
    emit_shapes(out, "()", shape->elements, shape->count);
    return;
  }
  shape_write(out, shape);
  if (shape->layout) emit_layout(out, shape->layout);
}
