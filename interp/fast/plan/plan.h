/* A plan: all that the fast engine needs to run a module, as immutable data. It refers to the
 * module's ops and to prepared kernels, and never to the graph that it was made from.
 *
 * A run has two tables. A *term* is an int64 that holds a size, an offset or a stride. A *slot*
 * holds a row-major array. Small arrays lie at fixed offsets in one piece of memory, the *frame*.
 */
#ifndef INTERP_FAST_PLAN_PLAN_H
#define INTERP_FAST_PLAN_PLAN_H

#include "hlo/base/text.h"
#include "hlo/size_rule.h"
#include "interp/fast/kernels/kernels.h"

#define NOWHERE UINT32_MAX

/* Static arrays up to this size are computed one op at a time, with no set-up. */
enum { SMALL_ELEMENTS = 64 };

typedef uint32_t term_ref;

typedef struct term_info {
  bool is_constant;
  int64_t value;
} term_info;

typedef enum slot_kind {
  SLOT_POOLED,   /* Its memory comes and goes, and may be shared with other slots. */
  SLOT_FRAME,    /* At `frame`. If it has `data`, it starts as that and no step writes it. */
  SLOT_CONSTANT, /* At `data`. */
  SLOT_IOTA,     /* Endless, and never in memory: element i is i. */
} slot_kind;

typedef struct slot_info {
  slot_kind kind;
  uint32_t frame;
  int64_t size;         /* In bytes, or -1 if that varies. */
  const term_ref *dims; /* Only if the size varies. */
  uint8_t rank, element_size;
  const void *data;
  const hlo_op *origin; /* May be NULL. */
} slot_info;

/* An array as a step sees it: a view of a slot, perhaps as another type of the same size. */
typedef struct array_ref {
  uint32_t slot;   /* NOWHERE for a result that nothing uses; its dims may then be NOWHERE too. */
  term_ref offset; /* Of the first element, in elements. */
  uint32_t frame;  /* The first element's place in the frame if that is fixed, or else NOWHERE. */
  hlo_type type : 8;
  uint8_t element_size, rank;
  bool is_in_frame : 1;           /* Its slot is. */
  bool is_dense : 1;              /* Row-major and contiguous. */
  bool is_splat : 1;              /* Every element is the same one in memory. */
  const term_ref *dims, *strides; /* There are no strides if it is the slot's whole array. */
} array_ref;

/* What is computed for each element from the operands a, b and c. */
typedef enum formula_form {
  FORMULA_SINGLE, /* `code`, on as many operands as it takes. */
  FORMULA_PAIR,   /* (a `code` b) `then` c, rounded after each. */
  FORMULA_SHIFTS, /* a << b | a >> c, with logical shifts. */
  FORMULA_ROTATE, /* (a rotated left by b) ^ c, where b is a constant below the width. */
} formula_form;

typedef struct formula {
  formula_form form;
  opcode code, then;
  const hlo_op *attributes; /* An op with this code, or NULL if there are none to read. */
} formula;

/* The comments say what each kind makes of its `in`, `out` and `terms`, and of its part of the
 * step's union. Arithmetic on terms wraps. */
typedef enum step_kind {
  /* These set the term `target`. */
  STEP_SUM,       /* terms[0] + terms[1] */
  STEP_PRODUCT,   /* `factor` times all the terms. */
  STEP_FUNCTION,  /* size_compute(`function`, terms) */
  STEP_REPEAT,    /* terms[0] == 1 ? 0 : terms[1] */
  STEP_CLAMP,     /* max(0, min(in[0], terms[0])), for an integer scalar of any type. */
  STEP_OUTSIDE,   /* in[0] < 0 || in[0] > terms[0] */
  STEP_MOVE_TERM, /* terms[0] */

  STEP_FROM_TERM,   /* out[0], an s32 or s64 scalar, is terms[0]. */
  STEP_CHECK_SIZES, /* Raises unless terms[0] and terms[1] meet `requirement`. */
  STEP_CHECK_RANGE, /* Raises unless in[0] <= in[1] <= in[2]. Each is dense or a splat. */
  STEP_ASSERT,      /* A STEP_REFERENCE that does nothing unless in[0], a scalar, is false. */

  /* These make out[0], which has `count` elements, and never allocate if that is in the frame. */
  STEP_COMPUTE,      /* `compute`. Each of `in` is dense or a splat. */
  STEP_SMALL_DOT,    /* The dot `op`, at constant sizes and strides, by `compute.kernel`. */
  STEP_SMALL_REDUCE, /* `reduction` of the dense in[0], from the initial value in[1]. */
  STEP_SMALL_COPY,   /* A copy of the dense in[0], into the frame. */
  STEP_SMALL_GATHER, /* Element i lies `offsets[i]` bytes from in[0]'s first. Into the frame. */
  STEP_SMALL_CONCATENATE, /* `sizes[i]` bytes of each dense in[i] in turn. All are in the frame. */

  STEP_COPY,        /* in[0], cut or extended with zeros to out[0]'s sizes. It may share memory. */
  STEP_DETACH,      /* The same, in memory of its own. */
  STEP_SHARE,       /* out[0] shares the memory of in[0], a whole array. Neither is in the frame. */
  STEP_CONCATENATE, /* Along `axis`. */
  STEP_EXTEND,      /* The same along axis 0. It may share memory with one of `in`. */
  STEP_PAD,         /* The pad `op` of in[0] with the scalar in[1]. */
  /* The same two, but chains will write the parts whose slots are NOWHERE. */
  STEP_BEGIN_CONCATENATE,
  STEP_BEGIN_PAD,
  /* in[0], with in[1] written at the offset terms[0] unless terms[1] is not 0. */
  STEP_UPDATE,
  STEP_CONTIGUOUS_UPDATE, /* The same, where that is one run of `count` elements. */

  STEP_CHAIN,  /* `chain`. `in` and `out` list what that reads and writes. */
  STEP_KERNEL, /* `kernel` on the operands of `op`, and then perhaps the second of them packed. */
  STEP_PACK,   /* `kernel` rearranges in[0]. */
  /* The reference runs `op`. The terms from `target` on receive every size of each of `out`. */
  STEP_REFERENCE,
  STEP_ARGUMENTS, /* Sets `out` and terms likewise, from a run's arguments. In no sequence. */

  STEP_BRANCH, /* Runs the one of `parts` that branch_taken chooses for the scalar in[0]. */
  /* Runs LOOP_TEST and, while the scalar in[0] is then true, LOOP_BODY; LOOP_HOISTED runs before
   * the first LOOP_BODY, and LOOP_EXIT last. `out` lists the arrays that it carries, which moves
   * set before the loop and at the end of its body. `count` steps lie within it, at any depth. */
  STEP_LOOP,
  STEP_KIND_COUNT
} step_kind;

enum { LOOP_TEST, LOOP_BODY, LOOP_HOISTED, LOOP_EXIT, LOOP_PARTS };

/* The input as [outer, length, inner], reduced along its middle. */
typedef struct small_reduction {
  opcode code;
  int64_t outer, length, inner;
  const tile_reducer *reducer;
  const tile_kernel *with_initial;
} small_reduction;

typedef struct step step;

typedef struct sequence {
  const step *at;
  size_t count;
} sequence;

struct step {
  step_kind kind : 8;
  uint8_t routine; /* What interprets it: its kind, or a quicker one of routines.h. */
  bool is_move;    /* It passes a value into or out of a loop or a branch. */
  uint32_t index;  /* Unique. The steps within a loop or a branch have those just below its own. */
  uint32_t in_count, out_count, term_count, released_count;
  term_ref target;
  uint32_t part_count;
  const array_ref *in, *out;
  const term_ref *terms;
  int64_t count;
  union {
    struct {
      const tile_kernel *kernel;
      formula formula;
    } compute;
    int64_t factor;
    size_kind function;
    int axis;
    const int64_t *offsets, *sizes;
    const size_requirement *requirement;
    const small_reduction *reduction;
    const struct chain *chain;
    const array_kernel *kernel;
    const sequence *parts;
  };
  const uint32_t *released; /* The pooled slots that nothing reads after this step. */
  /* Or NULL: a dense array that it reads, and whose memory the last of `out` takes over, unless
   * another slot shares it at run time. */
  const array_ref *overwritten;
  const hlo_op *op; /* Where it came from; may be NULL unless its kind speaks of it. */
};

typedef struct plan {
  const kernel_isa *isa;
  step arguments;
  sequence steps;
  const array_ref *results; /* The arrays in the entry's result, all dense. */
  /* NULL, or for each array of the arguments and of the result, the axis that the plan has moved to
   * the front because it grows: see hlo/turned.h. */
  const uint8_t *argument_axes, *result_axes;
  const slot_info *slots;
  const term_info *terms;
  size_t result_count, slot_count, term_count, step_count, frame_size;
} plan;

/* passes.c: plans a runnable module, which outlives the plan. `memory` owns the plan. */
const plan *plan_of_module(arena *memory, const hlo_module *module,
                           const hlo_compile_options *options, int threads);

/* verify.c: raises if the plan could not be run safely, which would be a fault of the planner. */
void plan_verify(const plan *p);

/* print.c */
void plan_print(text *out, const plan *p);

/* describe.c */

/* What a profile calls the step; NULL for loops and branches. */
const char *step_label(const step *s);

/* The instructions that the step stands for, in order. */
const hlo_op *const *step_origins(const step *s, size_t *count);

#endif
