#include "hlo/text/syntax.h"

#include <stddef.h>

/* window={size=3x3 stride=2x2 pad=0_1x0_1} */

typedef struct window_part {
  const char *name;
  size_t offset;
  int count; /* Of numbers for each dimension, which lie side by side. */
  int64_t usual;
} window_part;

static const window_part window_parts[] = {
    {"size", offsetof(window_dimension, size), 1, -1},
    {"stride", offsetof(window_dimension, stride), 1, 1},
    {"pad", offsetof(window_dimension, padding_low), 2, 0},
    {"lhs_dilate", offsetof(window_dimension, base_dilation), 1, 1},
    {"rhs_dilate", offsetof(window_dimension, window_dilation), 1, 1},
    {"rhs_reversal", offsetof(window_dimension, reversal), 1, 0}};

static int64_t *window_number(const window_dimension *dimension, const window_part *part, int i) {
  return (int64_t *)((char *)dimension + part->offset) + i;
}

static size_t scan_window_part(scanner *in, const window_part *part, window_dimension *dimensions) {
  size_t rank = 0;
  do {
    if (rank == MAX_RANK) fail(HLO_LIMIT, "a window has more than %d dimensions", MAX_RANK);
    for (int i = 0; i < part->count; i++) {
      if (i) scan_expect(in, '_');
      *window_number(&dimensions[rank], part, i) = scan_integer(in);
    }
    rank++;
  } while (scan_accept_touching(in, 'x'));
  return rank;
}

static void read_window(scanner *in, void *value) {
  window_dimension dimensions[MAX_RANK];
  for (int i = 0; i < MAX_RANK; i++)
    dimensions[i] = (window_dimension){.stride = 1, .window_dilation = 1, .base_dilation = 1};
  const char *names[COUNT_OF(window_parts)], *place = scan_place(in);
  for (size_t i = 0; i < COUNT_OF(names); i++) names[i] = window_parts[i].name;

  size_t rank = 0;
  uint64_t seen = 0;
  for (scan_expect(in, '{'); !scan_accept(in, '}');) {
    const char *key = in->at;
    size_t part = (size_t)scan_choice(in, "a part of a window", names, COUNT_OF(names));
    scan_once(in, (byte_string){key, (size_t)(in->at - key)}, &seen, part);
    scan_expect(in, '=');
    size_t count = scan_window_part(in, &window_parts[part], dimensions);
    if (rank && count != rank)
      scan_fail(in, key, "the window has %zu dimensions, but `%s` has %zu", rank, names[part],
                count);
    rank = count;
  }
  if (rank && !(seen & 1)) scan_fail(in, place, "a window needs `size=`");
  for (size_t i = 0; i < rank; i++) dimensions[i].reversal = dimensions[i].reversal != 0;
  *(window *)value = (window){arena_copy(in->memory, dimensions, rank, sizeof *dimensions), rank};
}

static bool window_part_is_usual(const window *sliding, const window_part *part) {
  for (size_t dimension = 0; dimension < sliding->count; dimension++)
    for (int i = 0; i < part->count; i++)
      if (*window_number(&sliding->at[dimension], part, i) != part->usual) return false;
  return true;
}

static void write_window(text *out, const void *value) {
  const window *sliding = value;
  for (const window_part *part = window_parts; part < window_parts + COUNT_OF(window_parts);
       part++) {
    if (part != window_parts && window_part_is_usual(sliding, part)) continue;
    text_printf(out, "%c%s=", part == window_parts ? '{' : ' ', part->name);
    for (size_t dimension = 0; dimension < sliding->count; dimension++)
      for (int i = 0; i < part->count; i++) {
        emit_separator(out, i ? "_" : "x", dimension + (size_t)i);
        emit_integer(out, *window_number(&sliding->at[dimension], part, i));
      }
  }
  text_add_char(out, '}');
}

/* dim_labels=b01f_01io->b01f */

enum { MAX_SPATIAL_LABELS = 10 };

/* Takes one array's labels: its two letters, digits, and `?` for a dimension with no role. */
static int_list scan_labels(scanner *in, const char *letters, int64_t *first, int64_t *second) {
  const char *place = scan_place(in);
  char labels[] = "..0123456789";
  memcpy(labels, letters, 2);
  int64_t positions[2 + MAX_SPATIAL_LABELS];
  unsigned seen = 0, count = 0;
  for (int64_t position = 0; in->at < in->end && position < MAX_RANK; in->at++, position++) {
    if (*in->at == '?') continue;
    const char *label = memchr(labels, *in->at, sizeof labels - 1);
    if (!label) break;
    if (seen >> (label - labels) & 1) scan_fail(in, in->at, "the label `%c` is repeated", *label);
    seen |= 1u << (label - labels);
    positions[label - labels] = position;
    count++;
  }
  if (count < 2 || seen != (1u << count) - 1)
    scan_fail(in, place, "expected the labels `%c`, `%c`, and digits that count from 0", letters[0],
              letters[1]);
  *first = positions[0];
  *second = positions[1];
  return int_list_copy(in->memory, positions + 2, count - 2);
}

static void read_labels(scanner *in, void *value) {
  convolution_labels *labels = NEW(in->memory, convolution_labels);
  labels->input_spatial = scan_labels(in, "bf", &labels->input_batch, &labels->input_feature);
  scan_expect(in, '_');
  labels->kernel_spatial =
      scan_labels(in, "io", &labels->kernel_input_feature, &labels->kernel_output_feature);
  scan_expect_symbol(in, "->");
  labels->output_spatial = scan_labels(in, "bf", &labels->output_batch, &labels->output_feature);
  *(const convolution_labels **)value = labels;
}

static void emit_labels(text *out, const char *letters, int64_t first, int64_t second,
                        int_list spatial) {
  if (spatial.count > MAX_SPATIAL_LABELS)
    fail(HLO_UNSUPPORTED, "HLO text cannot label more than %d spatial dimensions",
         MAX_SPATIAL_LABELS);
  char labels[MAX_RANK];
  memset(labels, '?', sizeof labels);
  int64_t rank = 0;
  for (size_t i = 0; i < 2 + spatial.count; i++) {
    int64_t position = i == 0 ? first : i == 1 ? second : spatial.at[i - 2];
    if (position < 0 || position >= MAX_RANK || labels[position] != '?')
      fail(HLO_INVALID, "a convolution's dimension numbers are repeated or out of range");
    labels[position] = i < 2 ? letters[i] : (char)('0' + i - 2);
    if (position >= rank) rank = position + 1;
  }
  text_append(out, labels, (size_t)rank);
}

static void write_labels(text *out, const void *value) {
  const convolution_labels *labels = *(const convolution_labels *const *)value;
  emit_labels(out, "bf", labels->input_batch, labels->input_feature, labels->input_spatial);
  text_add_char(out, '_');
  emit_labels(out, "io", labels->kernel_input_feature, labels->kernel_output_feature,
              labels->kernel_spatial);
  text_add(out, "->");
  emit_labels(out, "bf", labels->output_batch, labels->output_feature, labels->output_spatial);
}

/* slice={[0:4], [1:9:2]} */

static void read_slice(scanner *in, void *value) {
  slice_dimension ranges[MAX_RANK];
  size_t rank = 0;
  for (; scan_item(in, "{}", rank); rank++) {
    if (rank == MAX_RANK) fail(HLO_LIMIT, "a slice has more than %d dimensions", MAX_RANK);
    scan_expect(in, '[');
    ranges[rank].start = scan_integer(in);
    scan_expect(in, ':');
    ranges[rank].limit = scan_integer(in);
    ranges[rank].stride = scan_accept(in, ':') ? scan_integer(in) : 1;
    scan_expect(in, ']');
  }
  *(slice_list *)value = (slice_list){arena_copy(in->memory, ranges, rank, sizeof *ranges), rank};
}

static void emit_joined(text *out, const char *separator, int_list numbers, bool has_last) {
  for (size_t i = 0; i < numbers.count - !has_last; i++) {
    emit_separator(out, separator, i);
    emit_integer(out, numbers.at[i]);
  }
}

static void write_slice(text *out, const void *value) {
  const slice_list *ranges = value;
  text_add_char(out, '{');
  for (size_t i = 0; i < ranges->count; i++) {
    slice_dimension range = ranges->at[i];
    text_add(out, i ? ", [" : "[");
    emit_joined(out, ":", INTS(range.start, range.limit, range.stride), range.stride != 1);
    text_add_char(out, ']');
  }
  text_add_char(out, '}');
}

/* padding=0_0x1_-2_3. A scalar's is empty. */

static void read_padding(scanner *in, void *value) {
  pad_dimension edges[MAX_RANK];
  size_t rank = 0;
  int first = scan_peek(in);
  for (bool more = is_decimal_digit(first) || first == '-'; more; rank++) {
    if (rank == MAX_RANK) fail(HLO_LIMIT, "padding has more than %d dimensions", MAX_RANK);
    edges[rank].low = scan_integer(in);
    scan_expect(in, '_');
    edges[rank].high = scan_integer(in);
    edges[rank].interior = scan_accept_touching(in, '_') ? scan_integer(in) : 0;
    more = scan_accept_touching(in, 'x');
  }
  *(pad_list *)value = (pad_list){arena_copy(in->memory, edges, rank, sizeof *edges), rank};
}

static void write_padding(text *out, const void *value) {
  const pad_list *edges = value;
  bool has_interior = false;
  for (size_t i = 0; i < edges->count; i++) has_interior |= edges->at[i].interior != 0;
  for (size_t i = 0; i < edges->count; i++) {
    pad_dimension edge = edges->at[i];
    emit_separator(out, "x", i);
    emit_joined(out, "_", INTS(edge.low, edge.high, edge.interior), has_interior);
  }
}

/* Single numbers */

static void read_dimension(scanner *in, void *value) {
  int64_t dimension = scan_integer(in);
  *(int_list *)value = int_list_copy(in->memory, &dimension, dimension != -1);
}

static void write_dimension(text *out, const void *value) {
  emit_integers(out, "", *(const int_list *)value);
}

/* XLA holds these as floats. */
static void read_float(scanner *in, void *value) {
  float number;
  scan_element(in, HLO_F32, &number, 0);
  *(double *)value = number;
}

static void write_float(text *out, const void *value) {
  print_element(out, HLO_F32, &(float){(float)*(const double *)value}, 0);
}

static const value_syntax *const syntax_of_kind[] = {
    [HOLDS_INT] = &integer_syntax,
    [HOLDS_BOOL] = &bool_syntax,
    [HOLDS_FLOAT] = &(const value_syntax){read_float, write_float, NULL},
    [HOLDS_INT_LIST] = &int_list_syntax,
    [HOLDS_ONE_DIMENSION] = &(const value_syntax){read_dimension, write_dimension, list_is_given},
    [HOLDS_INT_LISTS] = &int_lists_syntax,
    [HOLDS_STRING] = &string_syntax,
    [HOLDS_BYTES] = &config_syntax,
    [HOLDS_LITERAL] = &literal_syntax,
    [HOLDS_WINDOW] = &(const value_syntax){read_window, write_window, list_is_given},
    [HOLDS_LABELS] = &(const value_syntax){read_labels, write_labels, pointer_is_given},
    [HOLDS_SLICE] = &(const value_syntax){read_slice, write_slice, list_is_given},
    [HOLDS_PADDING] = &(const value_syntax){read_padding, write_padding, list_is_given}};

void scan_op_attribute(scanner *in, attribute which, hlo_op *op) {
  const attribute_info *info = &attribute_table[which];
  void *value = (char *)op + info->offset;
  if (info->kind == HOLDS_ENUM)
    *(int64_t *)value = scan_choice(in, "one of these", info->words, COUNT_OF(info->words));
  else
    syntax_of_kind[info->kind]->read(in, value);
}

static bool attribute_is_written(const attribute_info *info, const void *value) {
  if (info->is_required || info->kind == HOLDS_FLOAT) return true;
  if (info->kind == HOLDS_INT) return *(const int64_t *)value != info->default_value;
  /* What XLA assumes for a missing enum or flag is 0, or has changed between its releases. */
  if (info->default_value) return true;
  return (info->kind == HOLDS_ENUM ? integer_is_given
                                   : syntax_of_kind[info->kind]->is_given)(value);
}

void emit_op_attribute(text *out, attribute which, const hlo_op *op) {
  const attribute_info *info = &attribute_table[which];
  const void *value = (const char *)op + info->offset;
  if (!attribute_is_written(info, value)) return;
  text_add(out, ", ");
  text_add(out, info->name);
  text_add_char(out, '=');
  if (info->kind == HOLDS_ENUM)
    emit_choice(out, *(const int64_t *)value, info->words, COUNT_OF(info->words));
  else
    syntax_of_kind[info->kind]->write(out, value);
}

callee_keys callee_keys_of(opcode code) {
  switch (code) {
  case OP_WHILE: return (callee_keys){{"condition", "body"}, NULL};
  case OP_SELECT_AND_SCATTER: return (callee_keys){{"select", "scatter"}, NULL};
  case OP_CONDITIONAL:
    return (callee_keys){{"true_computation", "false_computation"}, "branch_computations"};
  case OP_CUSTOM_CALL: return (callee_keys){{"to_apply", NULL}, "called_computations"};
  case OP_FUSION:
  case OP_ASYNC_START: return (callee_keys){{"calls", NULL}, NULL};
  default: return (callee_keys){{op_table[code].callee_count ? "to_apply" : NULL, NULL}, NULL};
  }
}
