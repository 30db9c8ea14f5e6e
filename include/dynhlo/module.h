/* Modules, and a read-only view of what is in them. A module is always verified. Computations, ops,
 * shapes and strings are valid as long as the module or builder that owns them. Every accessor
 * takes NULL, or an index out of range, and then returns NULL or 0. */
#ifndef DYNHLO_MODULE_H
#define DYNHLO_MODULE_H

#include "dynhlo/literal.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hlo_module hlo_module;
typedef struct hlo_computation hlo_computation;
typedef struct hlo_op hlo_op;

/* Adds a reference, and returns its argument. */
HLO_API hlo_module *hlo_module_retain(const hlo_module *module);

/* Drops a reference. */
HLO_API void hlo_module_release(hlo_module *module);

/* The module's name. */
HLO_API const char *hlo_module_name(const hlo_module *module);

/* The computation that a run starts in. */
HLO_API const hlo_computation *hlo_module_entry(const hlo_module *module);

/* The number of computations, the entry included. */
HLO_API size_t hlo_module_computation_count(const hlo_module *module);

/* A computation by position. Each comes after those that it calls. */
HLO_API const hlo_computation *hlo_module_computation(const hlo_module *module, size_t index);

/* The computation's name. */
HLO_API const char *hlo_computation_name(const hlo_computation *computation);

/* The number of parameters. */
HLO_API size_t hlo_computation_parameter_count(const hlo_computation *computation);

/* A parameter by its number. */
HLO_API const hlo_op *hlo_computation_parameter(const hlo_computation *computation, size_t number);

/* Sets `names[i]` to what parameter i goes by: its frontend's name, or its op's if it has none or
 * shares it, as TensorFlow's parameters do. `names` has room for every parameter. */
HLO_API hlo_error *hlo_computation_parameter_names(const hlo_computation *computation,
                                                   const char **names);

/* The op whose value is the computation's result. */
HLO_API const hlo_op *hlo_computation_root(const hlo_computation *computation);

/* The number of ops, parameters included. */
HLO_API size_t hlo_computation_op_count(const hlo_computation *computation);

/* An op by position. Each comes after its operands. */
HLO_API const hlo_op *hlo_computation_op(const hlo_computation *computation, size_t index);

/* The op's name, without the `%`. */
HLO_API const char *hlo_op_name(const hlo_op *op);

/* The opcode as HLO text spells it, such as "get-tuple-element". */
HLO_API const char *hlo_op_opcode(const hlo_op *op);

/* The declared shape of the op's value. */
HLO_API const hlo_shape *hlo_op_shape(const hlo_op *op);

/* The op's position in its computation. */
HLO_API size_t hlo_op_index(const hlo_op *op);

/* The number of operands. */
HLO_API size_t hlo_op_operand_count(const hlo_op *op);

/* An operand by position. */
HLO_API const hlo_op *hlo_op_operand(const hlo_op *op, size_t index);

/* The number of computations that the op calls. */
HLO_API size_t hlo_op_callee_count(const hlo_op *op);

/* A called computation: a while has its condition and then its body; a conditional on a predicate
 * has its true branch first. */
HLO_API const hlo_computation *hlo_op_callee(const hlo_op *op, size_t index);

/* The channel of a send or a recv, or of its `-done`; 0 for other ops. */
HLO_API int64_t hlo_op_channel(const hlo_op *op);

/* The source file that the op's metadata names, or NULL. Sets `*line`, unless `line` is NULL. */
HLO_API const char *hlo_op_source(const hlo_op *op, int32_t *line);

/* The frontend's name for the op (`op_name` in its metadata), or NULL. */
HLO_API const char *hlo_op_source_name(const hlo_op *op);

#ifdef __cplusplus
}
#endif
#endif
