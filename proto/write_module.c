#include "hlo/text/names.h"
#include "proto/module.h"
#include "proto/op_fields.h"
#include "proto/values.h"

typedef struct module_writer {
  const hlo_module *module;
  text *out;
  arena messages;    /* Rewound after each instruction. */
  int64_t *first_id; /* Of each computation's ops. Ids are unique in the module. */
  bool *is_fused;
  const char **op_names, **computation_names; /* By id. XLA needs them unique in the module. */
} module_writer;

static int64_t id_of_computation(const hlo_computation *computation) {
  return (int64_t)computation->index + 1;
}

static int64_t id_of_op(const module_writer *writer, const hlo_op *op) {
  return writer->first_id[op->parent->index] + (int64_t)op->index;
}

static void survey(module_writer *writer) {
  size_t count = writer->module->computation_count, next_id = 1;
  hlo_computation *const *computations = writer->module->computations;
  writer->first_id = NEW_ARRAY(scratch(), int64_t, count);
  for (size_t c = 0; c < count; c++) {
    writer->first_id[c] = (int64_t)next_id;
    next_id += computations[c]->op_count;
  }
  writer->is_fused = NEW_ARRAY(scratch(), bool, count);
  writer->op_names = NEW_ARRAY(scratch(), const char *, next_id);
  writer->computation_names = NEW_ARRAY(scratch(), const char *, count + 1);
  for (size_t c = 0; c < count; c++) {
    writer->computation_names[c + 1] = computations[c]->name;
    for (size_t i = 0; i < computations[c]->op_count; i++) {
      const hlo_op *op = computations[c]->ops[i];
      writer->op_names[id_of_op(writer, op)] = op->name;
      if (op->opcode == OP_FUSION) writer->is_fused[op->callees[0]->index] = true;
    }
  }
  make_names_readable(writer->op_names + 1, next_id - 1);
  make_names_readable(writer->computation_names + 1, count);
}

static int64_t *ids_of_ops(module_writer *writer, hlo_op *const *ops, size_t count) {
  int64_t *ids = NEW_ARRAY(&writer->messages, int64_t, count);
  for (size_t i = 0; i < count; i++) ids[i] = id_of_op(writer, ops[i]);
  return ids;
}

static void write_op(module_writer *writer, const hlo_op *op) {
  arena *memory = &writer->messages;
  Dynhlo__Instruction message = DYNHLO__INSTRUCTION__INIT;
  message.id = id_of_op(writer, op);
  message.name = (char *)writer->op_names[message.id];
  message.opcode = (char *)op_row(op)->name;
  message.shape = shape_to_message(memory, op->shape);
  message.n_operand_ids = op->operand_count;
  message.operand_ids = ids_of_ops(writer, op->operands, op->operand_count);
  message.n_control_predecessor_ids = annotations_of(op)->control_predecessors.count;
  message.control_predecessor_ids = ids_of_ops(writer, annotations_of(op)->control_predecessors.at,
                                               message.n_control_predecessor_ids);
  message.n_called_computation_ids = op->callee_count;
  message.called_computation_ids = NEW_ARRAY(memory, int64_t, op->callee_count);
  for (size_t i = 0; i < op->callee_count; i++)
    message.called_computation_ids[i] = id_of_computation(op->callees[callee_position(op, i)]);
  attributes_to_message(memory, op, &message);
  annotations_to_message(memory, op, &message);
  wire_restore_unknown(memory, &message, annotations_of(op)->unknown_fields);

  size_t opened = wire_open(writer->out, COMPUTATION_INSTRUCTIONS);
  wire_append(writer->out, memory, &message);
  wire_close(writer->out, opened);
}

static Dynhlo__ProgramShape *signature_of(module_writer *writer,
                                          const hlo_computation *computation) {
  arena *memory = &writer->messages;
  size_t count = computation->parameter_count;
  Dynhlo__ProgramShape *message = message_new(memory, &dynhlo__program_shape__descriptor);
  message->n_parameters = message->n_parameter_names = count;
  message->parameters = NEW_ARRAY(memory, Dynhlo__Shape *, count);
  message->parameter_names = NEW_ARRAY(memory, char *, count);
  for (size_t i = 0; i < count; i++) {
    message->parameters[i] = shape_to_message(memory, computation->parameters[i]->shape);
    message->parameter_names[i] =
        (char *)writer->op_names[id_of_op(writer, computation->parameters[i])];
  }
  message->result = shape_to_message(memory, computation->root->shape);
  return message;
}

static void write_computation(module_writer *writer, const hlo_computation *computation) {
  size_t opened = wire_open(writer->out, MODULE_COMPUTATIONS);
  arena_mark mark = arena_position(&writer->messages);
  Dynhlo__Computation message = DYNHLO__COMPUTATION__INIT;
  message.id = id_of_computation(computation);
  message.name = (char *)writer->computation_names[message.id];
  message.root_id = id_of_op(writer, computation->root);
  message.program_shape = signature_of(writer, computation);
  message.is_fusion_computation = writer->is_fused[computation->index];
  message.execution_thread = "main";
  if (computation->annotations) {
    record_write(&writer->messages, &computation_annotations_record, computation->annotations,
                 &message);
    wire_restore_unknown(&writer->messages, &message, computation->annotations->unknown_fields);
  }
  wire_append(writer->out, &writer->messages, &message);
  for (size_t i = 0; i < computation->op_count; i++) {
    write_op(writer, computation->ops[i]);
    arena_rewind(&writer->messages, mark);
  }
  wire_close(writer->out, opened);
}

static Dynhlo__Schedule *schedule_of(module_writer *writer) {
  arena *memory = &writer->messages;
  Dynhlo__Schedule *message = message_new(memory, &dynhlo__schedule__descriptor);
  message->sequences = NEW_ARRAY(memory, Dynhlo__Sequence *, writer->module->computation_count);
  for (size_t c = 0; c < writer->module->computation_count; c++) {
    const hlo_computation *computation = writer->module->computations[c];
    if (writer->is_fused[c]) continue;
    Dynhlo__Sequence *sequence = message_new(memory, &dynhlo__sequence__descriptor);
    sequence->computation_id = id_of_computation(computation);
    sequence->instruction_ids = message_new(memory, &dynhlo__int_list__descriptor);
    sequence->instruction_ids->n_values = computation->op_count;
    sequence->instruction_ids->values = ids_of_ops(writer, computation->ops, computation->op_count);
    message->sequences[message->n_sequences++] = sequence;
  }
  return message;
}

static void write_header(module_writer *writer) {
  const hlo_module *module = writer->module;
  const module_annotations *annotations = annotations_of_module(module);
  Dynhlo__Module message = DYNHLO__MODULE__INIT;
  message.name = (char *)module->name;
  message.entry_computation_id = id_of_computation(module->entry);
  message.entry_computation_name = (char *)writer->computation_names[message.entry_computation_id];
  record_write(&writer->messages, &module_annotations_record, annotations, &message);
  Dynhlo__ProgramShape *signature = signature_of(writer, module->entry);
  if (annotations->entry_result && annotations->entry_parameters.count == signature->n_parameters) {
    signature->parameters = message.host_program_shape->parameters;
    signature->result = message.host_program_shape->result;
  }
  message.host_program_shape = signature;
  if (annotations->is_scheduled) message.schedule = schedule_of(writer);
  wire_restore_unknown(&writer->messages, &message, annotations->proto_only);
  wire_append(writer->out, &writer->messages, &message);
}

static void free_messages(void *writer) { arena_free(&((module_writer *)writer)->messages); }

void module_append_proto(text *out, const hlo_module *module) {
  if (module->as_read) module = module->as_read;
  module_writer *writer = NEW(scratch(), module_writer);
  *writer = (module_writer){.module = module, .out = out};
  arena_defer(scratch(), free_messages, writer);
  survey(writer);
  write_header(writer);
  for (size_t i = 0; i < module->computation_count; i++)
    write_computation(writer, module->computations[i]);
}
