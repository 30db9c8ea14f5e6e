#include "hlo/text/names.h"
#include "proto/module.h"
#include "proto/op_fields.h"
#include "proto/proto.h"
#include "proto/values.h"

#include <inttypes.h>
#include <string.h>

typedef VECTOR(byte_string) byte_strings;

/* An op whose references are still ids. */
typedef struct unlinked_op {
  hlo_op *op;
  int_list operands, predecessors;
} unlinked_op;

typedef struct module_reader {
  hlo_module *module;
  module_annotations *annotations;
  value_store store;
  unpacker *unpacked;
  map computations, sequences; /* By computation id. */
  map known_groups;
  const char *computation_name, *op_name; /* What is being read, for errors. */
} module_reader;

/* Collects the payloads of one repeated field, and returns the rest of the message. */
static byte_string split_off(byte_string source, uint32_t number, byte_strings *payloads) {
  text rest = {.memory = scratch()};
  for (wire_field field; wire_next(&source, &field);) {
    if (field.number == number && field.is_delimited)
      PUSH(scratch(), *payloads, field.payload);
    else
      text_append(&rest, field.whole.at, field.whole.size);
  }
  return (byte_string){text_string(&rest), rest.size};
}

static const char *keep_name(module_reader *reader, const char *name, const char *fallback,
                             int64_t id) {
  arena *memory = reader->store.memory;
  return *name ? arena_string(memory, name, strlen(name))
               : arena_printf(memory, "%s.%" PRId64, fallback, id);
}

/* Newer ids have their computation's in the high half, which references may leave out. */
static void **op_slot(map *ops, int64_t id) {
  return map_slot(ops, &(uint32_t){(uint32_t)id}, sizeof(uint32_t));
}

static hlo_op *op_with_id(map *ops, int64_t id) {
  hlo_op *op = *op_slot(ops, id);
  if (!op) fail(HLO_INVALID, "the computation has no instruction with the id %" PRId64, id);
  return op;
}

static hlo_computation *computation_with_id(module_reader *reader, int64_t id) {
  hlo_computation *computation = map_get(&reader->computations, &id, sizeof id);
  if (!computation) fail(HLO_INVALID, "the module has no computation with the id %" PRId64, id);
  return computation;
}

static void read_callees(module_reader *reader, const Dynhlo__Instruction *message, hlo_op *op) {
  /* Older releases repeat an async-start's computation on the ops that follow it. */
  if (op->opcode == OP_ASYNC_UPDATE || op->opcode == OP_ASYNC_DONE) return;
  op->callee_count = message->n_called_computation_ids;
  if (!op->callee_count) return;
  const hlo_computation **callees =
      NEW_ARRAY(reader->store.memory, const hlo_computation *, op->callee_count);
  for (size_t i = 0; i < op->callee_count; i++)
    callees[callee_position(op, i)] =
        computation_with_id(reader, message->called_computation_ids[i]);
  op->callees = callees;
}

static void read_annotations(module_reader *reader, const Dynhlo__Instruction *message,
                             hlo_op *op) {
  arena *memory = reader->store.memory;
  op_annotations annotations;
  memset(&annotations, 0, sizeof annotations);
  annotations_from_message(&reader->store, message, op, &annotations);
  annotations.unknown_fields = wire_unknown_fields(memory, reader->unpacked);
  if (is_all_zero(&annotations, sizeof annotations) && !message->n_control_predecessor_ids) return;
  op->annotations = arena_copy(memory, &annotations, 1, sizeof annotations);
  op->source =
      source_from_metadata(memory, &annotations.metadata, &reader->annotations->stack_frames);
  if (annotations.compact_groups)
    op->collective.groups =
        compact_groups_expand(memory, &reader->known_groups, annotations.compact_groups);
}

static unlinked_op read_op(module_reader *reader, byte_string source, map *ops) {
  reader->op_name = NULL;
  const Dynhlo__Instruction *message =
      wire_unpack(reader->unpacked, &dynhlo__instruction__descriptor, source);
  reader->op_name = keep_name(reader, message->name, "op", message->id);
  opcode code = opcode_named(message->opcode, strlen(message->opcode));
  if (code == OPCODE_COUNT) {
    refuse_unsupported_name((byte_string){message->opcode, strlen(message->opcode)});
    fail(HLO_UNSUPPORTED, "unknown opcode `%s`", message->opcode);
  }

  hlo_op *op = NEW(reader->store.memory, hlo_op);
  *op = op_blank(code);
  op->name = reader->op_name;
  op->shape = shape_from_message(&reader->store, message->shape);
  attributes_from_message(&reader->store, message, op);
  read_callees(reader, message, op);
  read_annotations(reader, message, op);

  void **slot = op_slot(ops, message->id);
  if (*slot) fail(HLO_INVALID, "its id is also that of %s", ((hlo_op *)*slot)->name);
  *slot = op;
  return (unlinked_op){op, int_list_copy(scratch(), message->operand_ids, message->n_operand_ids),
                       int_list_copy(scratch(), message->control_predecessor_ids,
                                     message->n_control_predecessor_ids)};
}

static hlo_op **ops_with_ids(module_reader *reader, map *ops, int_list ids) {
  hlo_op **found = NEW_ARRAY(reader->store.memory, hlo_op *, ids.count);
  for (size_t i = 0; i < ids.count; i++) found[i] = op_with_id(ops, ids.at[i]);
  return found;
}

static void link_op(module_reader *reader, map *ops, unlinked_op unlinked) {
  hlo_op *op = unlinked.op;
  reader->op_name = op->name;
  op->operands = ops_with_ids(reader, ops, unlinked.operands);
  op->operand_count = unlinked.operands.count;
  if (op->opcode == OP_COMPARE) drop_usual_order(op);
  if (!unlinked.predecessors.count) return;
  op_annotations *annotations = (op_annotations *)op->annotations;
  annotations->control_predecessors.at = ops_with_ids(reader, ops, unlinked.predecessors);
  annotations->control_predecessors.count = unlinked.predecessors.count;
}

static void follow_schedule(module_reader *reader, hlo_computation *computation, map *ops,
                            int_list sequence) {
  if (sequence.count != computation->op_count)
    fail(HLO_INVALID, "the schedule has %zu instructions, but the computation has %zu",
         sequence.count, computation->op_count);
  computation->ops = ops_with_ids(reader, ops, sequence);
  for (size_t i = 0; i < sequence.count; i++) computation->ops[i]->index = i;
  for (size_t i = 0; i < sequence.count; i++)
    if (computation->ops[i]->index != i)
      fail(HLO_INVALID, "the schedule has %s twice", computation->ops[i]->name);
}

/* A computation whose instructions are still serialized. */
typedef struct unread_computation {
  hlo_computation *computation;
  int64_t id, root_id;
  byte_strings instructions;
} unread_computation;

static unread_computation declare_computation(module_reader *reader, byte_string source) {
  unread_computation unread = {.computation = NEW(reader->store.memory, hlo_computation)};
  byte_string rest = split_off(source, COMPUTATION_INSTRUCTIONS, &unread.instructions);
  const Dynhlo__Computation *message =
      wire_unpack(reader->unpacked, &dynhlo__computation__descriptor, rest);
  unread.id = message->id;
  unread.root_id = message->root_id;
  unread.computation->name = keep_name(reader, message->name, "computation", message->id);
  computation_annotations *annotations = NEW(reader->store.memory, computation_annotations);
  record_read(&reader->store, &computation_annotations_record, message, annotations);
  annotations->unknown_fields = wire_unknown_fields(reader->store.memory, reader->unpacked);
  unread.computation->annotations = annotations;
  void **slot = map_slot(&reader->computations, &unread.id, sizeof unread.id);
  if (*slot) fail(HLO_INVALID, "two computations have the id %" PRId64, unread.id);
  *slot = unread.computation;
  return unread;
}

static void read_computation(module_reader *reader, const unread_computation *unread) {
  hlo_computation *computation = unread->computation;
  size_t count = unread->instructions.count;
  reader->computation_name = computation->name;
  map ops = {.memory = scratch()};
  unlinked_op *unlinked = NEW_ARRAY(scratch(), unlinked_op, count);
  computation->ops = NEW_ARRAY(reader->store.memory, hlo_op *, count);
  computation->op_count = count;
  for (size_t i = 0; i < count; i++) {
    unlinked[i] = read_op(reader, unread->instructions.at[i], &ops);
    computation->ops[i] = unlinked[i].op;
  }
  for (size_t i = 0; i < count; i++) link_op(reader, &ops, unlinked[i]);
  reader->op_name = NULL;
  computation->root = op_with_id(&ops, unread->root_id);
  const int_list *sequence = map_get(&reader->sequences, &unread->id, sizeof unread->id);
  if (sequence) follow_schedule(reader, computation, &ops, *sequence);
  reader->computation_name = NULL;
}

static void read_schedule(module_reader *reader, const Dynhlo__Schedule *message) {
  reader->annotations->is_scheduled = true;
  for (size_t i = 0; i < message->n_sequences; i++) {
    const Dynhlo__Sequence *sequence = message->sequences[i];
    const Dynhlo__IntList *ids = sequence->instruction_ids;
    if (!ids) continue;
    int_list kept = int_list_copy(scratch(), ids->values, ids->n_values);
    *map_slot(&reader->sequences, &sequence->computation_id, sizeof(int64_t)) =
        arena_copy(scratch(), &kept, 1, sizeof kept);
  }
}

static void read_contents(module_reader *reader, byte_string source) {
  hlo_module *module = reader->module;
  reader->store = (value_store){.memory = &module->memory, .shapes = {.memory = scratch()}};
  reader->computations = reader->sequences = reader->known_groups = (map){.memory = scratch()};
  reader->unpacked = unpacker_new();
  module->annotations = reader->annotations = NEW(&module->memory, module_annotations);

  byte_strings sources = {0};
  byte_string rest = split_off(source, MODULE_COMPUTATIONS, &sources);
  const Dynhlo__Module *message = wire_unpack(reader->unpacked, &dynhlo__module__descriptor, rest);
  int64_t entry_id = message->entry_computation_id;
  if (*message->name) module->name = keep_name(reader, message->name, "", 0);
  record_read(&reader->store, &module_annotations_record, message, reader->annotations);
  if (message->schedule) read_schedule(reader, message->schedule);
  reader->annotations->proto_only = wire_unknown_fields(&module->memory, reader->unpacked);
  static binding payloads = BIND_AS(value_store, payloads, "payloads", BOUND_BYTES, NULL);
  member_read(&reader->store, &payloads.path, payloads.member, message, &reader->store);

  unread_computation *unread = NEW_ARRAY(scratch(), unread_computation, sources.count);
  module->computations = NEW_ARRAY(&module->memory, hlo_computation *, sources.count);
  module->computation_count = sources.count;
  for (size_t i = 0; i < sources.count; i++) {
    unread[i] = declare_computation(reader, sources.at[i]);
    module->computations[i] = unread[i].computation;
  }
  for (size_t i = 0; i < sources.count; i++) read_computation(reader, &unread[i]);
  module->entry = computation_with_id(reader, entry_id);
}

hlo_module *proto_read_module(byte_string source) {
  module_reader *reader = NEW(scratch(), module_reader);
  reader->module = module_new();
  trap attempt;
  TRY (attempt) read_contents(reader, source);
  hlo_error *error = trap_end(&attempt);
  if (reader->op_name) error = error_prefix(error, "%s: ", reader->op_name);
  if (reader->computation_name) error = error_prefix(error, "in %s: ", reader->computation_name);
  raise_if(error);
  module_finish(reader->module);
  if (!entry_layout_fits(reader->module))
    fail(HLO_INVALID, "host_program_shape differs from the parameters and result of %s",
         reader->module->entry->name);
  return reader->module;
}
