#include "hlo/shape_rule.h"
#include "hlo/text/syntax.h"
#include "hlo/unbounded.h"

#include <inttypes.h>

typedef struct op_place {
  const hlo_op *op;
  const char *place;
} op_place;

typedef struct signature {
  const hlo_computation *computation;
  const hlo_shape *result;
  const char *place;
} signature;

typedef struct parser {
  scanner *in;
  hlo_module *module;
  const hlo_read_options *options;
  map computation_names;
  VECTOR(hlo_computation *) computations;
  size_t finished_count;     /* Of the computations, those ready for shape inference. */
  VECTOR(hlo_op *) operands; /* A stack, since operands can nest. */
  VECTOR(op_place) places;   /* For the verifier's errors. */
  VECTOR(signature) signatures;
  size_t unnamed_count;
  size_t tuple_leaves; /* For op_count_tuple_leaves. */
  int depth;
} parser;

/* The computation being read. */
typedef struct scope {
  map names;
  VECTOR(hlo_op *) ops;
} scope;

/* The op whose attributes are being read. */
typedef struct draft {
  hlo_op *op;
  op_annotations *notes; /* NULL until it has one. */
  bool is_async;         /* Written as OPCODE-start, so async-start's annotations may come too. */
  const hlo_computation *callees[2];
  uint64_t seen_attributes, seen_annotations, seen_others;
} draft;

enum { SEEN_CALLEE_LIST = 2, SEEN_PREDECESSORS };

static hlo_computation *scan_body(parser *p, const char *name);
static hlo_op *scan_expression(parser *p, scope *body, const hlo_shape *shape, byte_string name,
                               const char *place);

static void descend(parser *p) {
  if (++p->depth > MAX_CALL_DEPTH)
    fail(HLO_LIMIT, "expressions and computations nest more than %d deep", MAX_CALL_DEPTH);
}

static const char *invent_name(parser *p, const char *stem) {
  return arena_printf(p->in->memory, "%s.anon.%zu", stem, ++p->unnamed_count);
}

static hlo_op *new_op(parser *p, opcode code, const hlo_shape *shape, const char *place) {
  hlo_op *op = arena_allocate_uninitialized(p->in->memory, 1, sizeof *op);
  *op = op_blank(code);
  op->shape = shape;
  PUSH(&p->in->temporary, p->places, (op_place){op, place});
  return op;
}

static hlo_computation *new_computation(parser *p, const char *name, hlo_op **ops, size_t count) {
  hlo_computation *computation = NEW(p->in->memory, hlo_computation);
  *computation =
      (hlo_computation){.name = name, .ops = ops, .op_count = count, .root = ops[count - 1]};
  PUSH(p->in->memory, p->computations, computation);
  return computation;
}

/* Operands */

static hlo_op *op_named(parser *p, const scope *body, byte_string name) {
  hlo_op *op = map_get(&body->names, name.at, name.size);
  if (!op) scan_fail(p->in, name.at, "no instruction `%.*s` is defined above", QUOTED(name));
  return op;
}

/* `tuple#1` stands for a get-tuple-element, which all its uses share. */
static hlo_op *scan_elements_of(parser *p, scope *body, hlo_op *op, const char *name) {
  scanner *in = p->in;
  while (scan_accept_touching(in, '#')) {
    const char *place = in->at;
    uint64_t index = scan_digits(in);
    if (index >= op->shape->count)
      scan_fail(in, place, "%s has no element %" PRIu64, shape_string(op->shape), index);
    void **slot = map_slot(&body->names, name, (size_t)(in->at - name));
    if (!*slot) {
      hlo_op *element = *slot = new_op(p, OP_GET_TUPLE_ELEMENT, op->shape->elements[index], name);
      element->name = arena_printf(in->memory, "%s_%" PRIu64, op->name, index);
      element->operands = arena_copy(in->memory, &op, 1, sizeof op);
      element->operand_count = 1;
      element->tuple_index = (int64_t)index;
      PUSH(&in->temporary, body->ops, element);
    }
    op = *slot;
  }
  return op;
}

static hlo_op *scan_operand(parser *p, scope *body) {
  scanner *in = p->in;
  const char *place = scan_place(in);
  const hlo_shape *shape = NULL;
  byte_string name = scan_word(in);
  if (scan_peek(in) == (name.size ? '[' : '(')) {
    in->at = place;
    shape = scan_shape(in);
  }
  if (shape || !name.size) name = scan_name(in, "an operand");
  if (scan_peek(in) == '(') {
    in->at = name.at;
    descend(p);
    hlo_op *nested = scan_expression(p, body, shape, (byte_string){0}, place);
    p->depth--;
    return nested;
  }
  hlo_op *op = scan_elements_of(p, body, op_named(p, body, name), name.at);
  if (shape && shape != op->shape && !shape_compatible(shape, op->shape))
    scan_fail(in, place, "`%.*s` is %s, not %s", QUOTED(name), shape_string(op->shape),
              shape_string(shape));
  return op;
}

static void scan_operands(parser *p, scope *body, hlo_op *op) {
  scanner *in = p->in;
  if (op->opcode == OP_PARAMETER || op->opcode == OP_CONSTANT) {
    if (!op->shape) scan_fail(in, in->at, "a %s needs its shape", op_row(op)->name);
    if (op->opcode == OP_CONSTANT && shape_is_unbounded(op->shape))
      scan_fail(in, in->at, "a constant cannot have a `?` dimension");
    scan_expect(in, '(');
    if (op->opcode == OP_PARAMETER)
      op->parameter_number = scan_integer(in);
    else
      op->literal = scan_constant(in, op->shape);
    scan_expect(in, ')');
    return;
  }
  size_t base = p->operands.count;
  for (; scan_item(in, "()", op->operand_count); op->operand_count++) {
    hlo_op *operand = scan_operand(p, body);
    PUSH(&in->temporary, p->operands, operand);
  }
  if (op->operand_count)
    op->operands = arena_copy(in->memory, p->operands.at + base, op->operand_count, sizeof op);
  p->operands.count = base;
}

/* Attributes */

static op_annotations *notes_of(parser *p, draft *next) {
  if (!next->notes) next->op->annotations = next->notes = NEW(p->in->memory, op_annotations);
  return next->notes;
}

static const hlo_computation *scan_callee(parser *p) {
  if (scan_peek(p->in) == '{') {
    descend(p);
    const hlo_computation *nested = scan_body(p, invent_name(p, "computation"));
    p->depth--;
    return nested;
  }
  byte_string name = scan_name(p->in, "a computation");
  const hlo_computation *callee = map_get(&p->computation_names, name.at, name.size);
  if (!callee) scan_fail(p->in, name.at, "no computation `%.*s` is defined above", QUOTED(name));
  return callee;
}

static bool accept_comma_before_body(scanner *in) {
  const char *place = in->at;
  if (scan_accept(in, ',') && scan_peek(in) == '{') return true;
  in->at = place;
  return false;
}

static bool accept_callees(parser *p, draft *next, byte_string key) {
  callee_keys keys = callee_keys_of(next->op->opcode);
  for (size_t i = 0; i < COUNT_OF(keys.each); i++)
    if (keys.each[i] && word_equals(key, keys.each[i])) {
      scan_once(p->in, key, &next->seen_others, i);
      next->callees[i] = scan_callee(p);
      return true;
    }
  /* The canonical style gives a custom-call's computations in place, with no braces around all. */
  bool is_bare = next->op->opcode == OP_CUSTOM_CALL && word_equals(key, "calls");
  if (!is_bare && (!keys.list || !word_equals(key, keys.list))) return false;
  scan_once(p->in, key, &next->seen_others, SEEN_CALLEE_LIST);
  VECTOR(const hlo_computation *) callees = {0};
  while (is_bare ? !callees.count || accept_comma_before_body(p->in)
                 : scan_item(p->in, "{}", callees.count))
    PUSH(p->in->memory, callees, scan_callee(p));
  next->op->callees = callees.at;
  next->op->callee_count = callees.count;
  return true;
}

static bool accept_predecessors(parser *p, const scope *body, draft *next, byte_string key) {
  if (!word_equals(key, "control-predecessors")) return false;
  scan_once(p->in, key, &next->seen_others, SEEN_PREDECESSORS);
  VECTOR(hlo_op *) ops = {0};
  while (scan_item(p->in, "{}", ops.count))
    PUSH(p->in->memory, ops, op_named(p, body, scan_name(p->in, "an instruction")));
  SET_LIST(notes_of(p, next)->control_predecessors, ops);
  return true;
}

static bool accept_op_attribute(parser *p, draft *next, byte_string key) {
  scanner *in = p->in;
  const attribute *attributes = op_row(next->op)->attributes;
  for (size_t i = 0; attributes[i]; i++) {
    const char *name = attribute_table[attributes[i]].name;
    if (!name || !word_equals(key, name)) continue;
    scan_once(in, key, &next->seen_attributes, i);
    if (attributes[i] == ATTRIBUTE_REPLICA_GROUPS && scan_peek(in) != '{') {
      const compact_groups *groups = notes_of(p, next)->compact_groups = scan_compact_groups(in);
      next->op->collective.groups = compact_groups_expand(in->memory, &in->groups, groups);
    } else {
      scan_op_attribute(in, attributes[i], next->op);
    }
    return true;
  }
  return false;
}

/* Today's XLA writes a comparison's `order` in place of its `type`. */
static bool accept_order(parser *p, draft *next, byte_string key) {
  hlo_op *op = next->op;
  if (op->opcode != OP_COMPARE || !word_equals(key, "order")) return false;
  op->compare.order = scan_choice(p->in, "an order", order_words, COUNT_OF(order_words));
  drop_usual_order(op);
  return true;
}

static bool draft_takes(const draft *next, const field_syntax *field) {
  return field_belongs_on(field, next->op->opcode) ||
         (next->is_async && field_belongs_on(field, OP_ASYNC_START));
}

static bool accept_annotation(parser *p, draft *next, byte_string key) {
  for (const field_syntax *field = op_annotation_fields; field->name; field++)
    if (word_equals(key, field->name) && draft_takes(next, field)) {
      scan_once(p->in, key, &next->seen_annotations, (size_t)(field - op_annotation_fields));
      field->syntax->read(p->in, (char *)notes_of(p, next) + field->offset);
      return true;
    }
  return false;
}

static _Noreturn void fail_unknown_attribute(parser *p, const draft *next, byte_string key) {
  p->in->at = key.at;
  refuse_unsupported_name(key);
  callee_keys keys = callee_keys_of(next->op->opcode);
  const char *others[] = {keys.each[0], keys.each[1], keys.list, "control-predecessors"};
  VECTOR(const char *) names = {0};
  for (const attribute *which = op_row(next->op)->attributes; *which; which++)
    PUSH(scratch(), names, attribute_table[*which].name);
  for (size_t i = 0; i < COUNT_OF(others); i++) PUSH(scratch(), names, others[i]);
  for (const field_syntax *field = op_annotation_fields; field->name; field++)
    if (draft_takes(next, field)) PUSH(scratch(), names, field->name);
  const char *what = arena_printf(scratch(), "%s attribute", op_row(next->op)->name);
  scan_fail_unknown(p->in, what, key, names.at, names.count);
}

static void scan_attributes(parser *p, const scope *body, draft *next) {
  while (scan_accept(p->in, ',')) {
    byte_string key = scan_key(p->in);
    if (!accept_op_attribute(p, next, key) && !accept_annotation(p, next, key) &&
        !accept_callees(p, next, key) && !accept_predecessors(p, body, next, key) &&
        !accept_order(p, next, key))
      fail_unknown_attribute(p, next, key);
  }
}

static _Noreturn void fail_missing(parser *p, const hlo_op *op, const char *key) {
  scan_fail(p->in, p->in->at, "%s needs the attribute `%s`", op_row(op)->name, key);
}

static void require_attributes(parser *p, const draft *next) {
  const hlo_op *op = next->op;
  if (op->opcode == OP_BROADCAST && op->operand_count && !operand_shape(op, 0)->rank) return;
  const attribute *attributes = op_row(op)->attributes;
  for (size_t i = 0; attributes[i]; i++) {
    const attribute_info *info = &attribute_table[attributes[i]];
    if (info->is_required && info->name && attributes[i] != ATTRIBUTE_NUM_CARRIES &&
        !(next->seen_attributes >> i & 1))
      fail_missing(p, op, info->name);
  }
}

static void settle_callees(parser *p, const draft *next) {
  hlo_op *op = next->op;
  bool has_each = next->callees[0] || next->callees[1];
  if (!op_row(op)->callee_count || (op->opcode == OP_CUSTOM_CALL && !has_each)) return;
  callee_keys keys = callee_keys_of(op->opcode);
  if (next->seen_others >> SEEN_CALLEE_LIST & 1) {
    if (!has_each) return;
    scan_fail(p->in, p->in->at, "`%s` and `%s` cannot both be given", keys.list, keys.each[0]);
  }
  op->callee_count = keys.each[1] ? 2 : 1;
  for (size_t i = 0; i < op->callee_count; i++)
    if (!next->callees[i]) fail_missing(p, op, keys.each[i]);
  op->callees = arena_copy(p->in->memory, next->callees, op->callee_count, sizeof *op->callees);
}

/* Instructions */

/* Sets `wrapped` too, for the short forms of async ops: `dot-start`, `dot-update`, `dot-done`. */
static opcode scan_opcode(scanner *in, opcode *wrapped) {
  static const struct {
    const char *suffix;
    opcode code;
  } steps[] = {{"-start", OP_ASYNC_START}, {"-update", OP_ASYNC_UPDATE}, {"-done", OP_ASYNC_DONE}};
  byte_string word = scan_word(in);
  if (!word.size) scan_fail_expected(in, "an opcode");
  opcode code = opcode_named(word.at, word.size);
  *wrapped = OPCODE_COUNT;
  if (code != OPCODE_COUNT) return code;
  for (size_t i = 0; i < COUNT_OF(steps); i++) {
    size_t size = strlen(steps[i].suffix);
    if (word.size <= size || memcmp(word.at + word.size - size, steps[i].suffix, size) != 0)
      continue;
    *wrapped = opcode_named(word.at, word.size - size);
    if (*wrapped != OPCODE_COUNT && op_table[*wrapped].arity) return steps[i].code;
  }
  if (type_named(word.at, word.size) && scan_peek(in) != '(') scan_expect(in, '[');
  in->at = word.at;
  refuse_unsupported_name(word);
  const char *names[OPCODE_COUNT];
  for (size_t i = 0; i < OPCODE_COUNT; i++) names[i] = op_table[i].name;
  scan_fail_unknown(in, "opcode", word, names, OPCODE_COUNT);
}

/* Moves an op that was written as OPCODE-start into a computation, and returns the async-start. */
static hlo_op *wrap_in_async_start(parser *p, draft *next, const char *place) {
  arena *memory = p->in->memory;
  hlo_op *inner = next->op, *start = new_op(p, OP_ASYNC_START, inner->shape, place);
  if (!start->shape || !shape_is_tuple(start->shape) || start->shape->count < 2)
    scan_fail(p->in, place, "the shape of an async start must be ((operands), result, ...)");
  size_t count = start->operand_count = inner->operand_count;
  hlo_op **ops = NEW_ARRAY(memory, hlo_op *, count + 1);
  for (size_t i = 0; i < count; i++) {
    ops[i] = new_op(p, OP_PARAMETER, operand_shape(inner, i), place);
    ops[i]->name = invent_name(p, "async_param");
    ops[i]->parameter_number = (int64_t)i;
  }
  ops[count] = inner;
  start->operands = inner->operands;
  start->source = inner->source;
  inner->operands = arena_copy(memory, ops, count, sizeof *ops);
  inner->name = invent_name(p, op_row(inner)->name);
  inner->shape = start->shape->elements[1];

  op_annotations *notes = notes_of(p, next), *outer = NEW(memory, op_annotations);
  *outer =
      (op_annotations){.metadata = notes->metadata,
                       .sharding = notes->sharding,
                       .frontend_attributes = notes->frontend_attributes,
                       .backend_config = inner->opcode == OP_CUSTOM_CALL ? inner->custom.config
                                                                         : notes->backend_config,
                       .control_predecessors = notes->control_predecessors,
                       .original_value = notes->original_value,
                       .statistics = notes->statistics,
                       .statistic_to_visualize = notes->statistic_to_visualize,
                       .async_thread = notes->async_thread};
  start->annotations = outer;
  notes->sharding = NULL;
  notes->control_predecessors.count = 0;
  notes->original_value = NULL;
  notes->async_thread = NULL;

  hlo_computation *callee = new_computation(p, invent_name(p, "async_wrapped"), ops, count + 1);
  computation_annotations thread = {.execution_thread = outer->async_thread};
  callee->annotations = arena_copy(memory, &thread, 1, sizeof thread);
  start->callees = arena_copy(memory, &callee, 1, sizeof callee);
  start->callee_count = 1;
  return start;
}

static void finish_callees(parser *p, const hlo_op *op) {
  for (; op->callee_count && p->finished_count < p->computations.count; p->finished_count++)
    computation_finish(p->in->memory, p->computations.at[p->finished_count]);
}

/* A scan's carries are the last operands, which its body takes whole. */
static void infer_carries(parser *p, hlo_op *op) {
  finish_callees(p, op);
  const hlo_computation *body = op->callees[0];
  if (body->parameter_count != op->operand_count) return;
  for (size_t i = op->operand_count; i-- > 0; op->scan.carry_count++)
    if (!shape_compatible(operand_shape(op, i), body->parameters[i]->shape)) break;
}

/* From the opcode on. An op with no name is nested in another's operands, and has no attributes. */
static hlo_op *scan_expression(parser *p, scope *body, const hlo_shape *shape, byte_string name,
                               const char *place) {
  scanner *in = p->in;
  opcode wrapped, code = scan_opcode(in, &wrapped);
  draft next = {.is_async = code == OP_ASYNC_START && wrapped != OPCODE_COUNT};
  hlo_op *op = next.op = new_op(p, next.is_async ? wrapped : code, shape, place);
  scan_operands(p, body, op);
  if (name.size) scan_attributes(p, body, &next);

  const char *after = in->at;
  in->at = place; /* What goes wrong from here on is the fault of the whole instruction. */
  require_attributes(p, &next);
  settle_callees(p, &next);
  op_count_tuple_leaves(op, &p->tuple_leaves);
  if (op->opcode == OP_SCAN && !op->scan.carry_count) infer_carries(p, op);
  if (next.notes)
    op->source = source_from_metadata(in->memory, &next.notes->metadata,
                                      &p->module->annotations->stack_frames);
  if (next.is_async) op = wrap_in_async_start(p, &next, place);
  op->name =
      name.size ? arena_string(in->memory, name.at, name.size) : invent_name(p, op_row(op)->name);
  if (!op->shape) {
    if (in->has_unbounded)
      scan_fail(in, place, "after a `?` dimension, every result needs its shape");
    finish_callees(p, op);
    op->shape = shape_infer(in->memory, op);
    p->tuple_leaves += op->shape->leaves;
  }
  in->at = after;
  PUSH(&in->temporary, body->ops, op);
  return op;
}

static hlo_op *scan_instruction(parser *p, scope *body) {
  scanner *in = p->in;
  const char *place = scan_place(in);
  byte_string name = scan_name(in, "an instruction or `}`");
  map_prefetch(&body->names, name.at, name.size);
  scan_expect(in, '=');
  const hlo_shape *shape = scan_is_at_shape(in) ? scan_shape(in) : NULL;
  hlo_op *op = scan_expression(p, body, shape, name, place);
  void **slot = map_slot(&body->names, name.at, name.size);
  if (*slot) scan_fail(in, place, "`%.*s` is defined twice", QUOTED(name));
  return *slot = op;
}

/* Computations */

static hlo_computation *scan_body(parser *p, const char *name) {
  scanner *in = p->in;
  scope body = {.names = {.memory = &in->temporary}};
  hlo_op *root = NULL;
  scan_expect(in, '{');
  if (scan_peek(in) == '}') scan_fail(in, in->at, "a computation needs an instruction");
  while (!scan_accept(in, '}')) {
    const char *place = in->at;
    bool is_root = scan_accept_word(in, "ROOT") && scan_peek(in) != '=';
    if (!is_root) in->at = place;
    if (is_root && root) scan_fail(in, place, "this computation already has a ROOT");
    hlo_op *op = scan_instruction(p, &body);
    if (is_root) root = op;
  }
  hlo_op **ops = arena_copy(in->memory, body.ops.at, body.ops.count, sizeof *ops);
  hlo_computation *computation = new_computation(p, name, ops, body.ops.count);
  if (root) computation->root = root;
  return computation;
}

/* Returns its result. As in XLA, only the instructions say what the parameters are. */
static const hlo_shape *scan_signature(scanner *in) {
  for (size_t i = 0; scan_item(in, "()", i); i++) {
    scan_name(in, "a parameter's name");
    scan_expect(in, ':');
    scan_shape(in);
  }
  scan_expect_symbol(in, "->");
  return scan_shape(in);
}

static void scan_computation(parser *p) {
  scanner *in = p->in;
  const char *place = scan_place(in);
  bool is_entry = scan_accept_word(in, "ENTRY");
  if (is_entry && p->module->entry) scan_fail(in, place, "the module already has an ENTRY");
  byte_string name =
      is_entry && scan_peek(in) == '{' ? (byte_string){"main", 4} : scan_name(in, "a computation");
  if (map_get(&p->computation_names, name.at, name.size))
    scan_fail(in, place, "the computation `%.*s` is defined twice", QUOTED(name));

  const hlo_shape *result = scan_peek(in) == '(' ? scan_signature(in) : NULL;
  hlo_computation *computation = scan_body(p, arena_string(in->memory, name.at, name.size));
  if (result) PUSH(&in->temporary, p->signatures, (signature){computation, result, place});
  computation_annotations *notes = NEW(in->memory, computation_annotations);
  computation->annotations = notes;
  for (uint64_t seen = 0; scan_accept(in, ',');) {
    const field_syntax *field = scan_field_key(in, computation_fields, &seen);
    field->syntax->read(in, (char *)notes + field->offset);
  }
  *map_slot(&p->computation_names, name.at, name.size) = computation;
  if (is_entry) p->module->entry = computation;
}

/* Modules */

static void bound_and_finish(parser *p) {
  if (p->in->has_unbounded) module_set_bounds(p->module, p->options);
  module_finish(p->module);
}

static void finish_module(parser *p) {
  trap attempt;
  TRY (attempt) bound_and_finish(p);
  hlo_error *error = trap_end(&attempt);
  if (!error) return;
  p->in->at = NULL;
  for (size_t i = 0; i < p->places.count; i++)
    if (p->places.at[i].op == p->module->faulty_op) p->in->at = p->places.at[i].place;
  raise_error(error);
}

/* These come after the verifier, which has the better message when an instruction is at fault. */
static void check_signatures(parser *p) {
  for (size_t i = 0; i < p->signatures.count; i++) {
    signature declared = p->signatures.at[i];
    const hlo_op *root = declared.computation->root;
    if (!shape_compatible(shape_bounded_like(scratch(), declared.result, root->shape, 0),
                          root->shape))
      scan_fail(p->in, declared.place, "the signature gives %s, but the root `%s` is %s",
                shape_string(declared.result), root->name, shape_string(root->shape));
  }
}

static void read_module(scanner *in, void *result) {
  parser p = *(parser *)result;
  hlo_module *module = p.module;
  p.in = in;
  p.computation_names.memory = &in->temporary;
  in->takes_unbounded = true;
  module_annotations *notes = NEW(in->memory, module_annotations);
  module->annotations = notes;
  const char *header = scan_place(in);
  scan_module_header(in, module, notes);
  do scan_computation(&p);
  while (scan_peek(in) != END_OF_TEXT);

  module->computations = p.computations.at;
  module->computation_count = p.computations.count;
  if (!module->entry) module->entry = p.computations.at[p.computations.count - 1];
  finish_module(&p);
  check_signatures(&p);
  if (!entry_layout_fits(module))
    scan_fail(in, header,
              "entry_computation_layout differs from the parameters and result of `%s`; "
              "update it or remove it",
              module->entry->name);
}

hlo_module *parse_module(byte_string source, const hlo_read_options *options) {
  hlo_module *module = module_new();
  scan_source(source, options->name, &module->memory, read_module,
              &(parser){.module = module, .options = options});
  return module;
}
