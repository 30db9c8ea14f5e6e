/* Kernels that compute a whole op. docs/kernels.md says how they work. */
#ifndef INTERP_FAST_KERNELS_KERNELS_H
#define INTERP_FAST_KERNELS_KERNELS_H

#include "hlo/derived.h"
#include "interp/fast/kernels/threads.h"
#include "interp/fast/kernels/tiles.h"
#include "interp/fast/kernels/view.h"

/* What a run lends to its kernels. */
typedef struct kernel_context {
  run_context *run;
  const kernel_isa *isa;
  int threads;
  /* Uninitialized memory, aligned to 16 bytes, or to 64 from 1 KiB up, that lasts until the kernel
   * returns or raises. A kernel asks a few times at most, on the calling thread. It may raise. */
  void *(*temporary)(void *owner, size_t size);
  void *owner;
} kernel_context;

/* Told, on any worker, of a finished block of the result while it is still in cache: `rows` runs of
 * `columns` elements, which start at first, first + stride and so on. Every element is in exactly
 * one block, and the kernel does not touch it again. */
typedef void kernel_epilogue(void *context, int worker, int64_t first, int64_t rows,
                             int64_t columns, int64_t stride);

typedef struct kernel_call {
  const array_view *operands; /* One each, fitted to the size rule's, with any strides. */
  const array_view *results;  /* Row-major, one for each array of the result; they may be empty. */
  const void *packed;         /* Or NULL: what `pack` made of operand 1 at these very sizes. */
  kernel_epilogue *epilogue;  /* Or NULL. */
  void *epilogue_context;
  const hlo_literal *arguments[4]; /* Or NULL: the run's argument that the operand is a view of. */
} kernel_call;

/* The copy that a resident array keeps of an operand, or NULL if the kernel must do without: see
 * hlo/derived.h. Ask on the run's own thread, and only where a copy pays. */
static inline const void *kernel_derived(const kernel_context *context, const kernel_call *call,
                                         size_t operand, const derivation *wanted) {
  if (operand >= COUNT_OF(call->arguments) || !call->arguments[operand]) return NULL;
  const array_view *view = &call->operands[operand];
  size_t covered = (size_t)view_element_count(view) * type_size(view->type);
  return derived_copy_of(call->arguments[operand], view->data, covered, wanted,
                         &context->run->identity);
}

typedef struct array_kernel array_kernel;
struct array_kernel {
  const char *kind; /* For profiles: "dot", "sort" and so on. */
  void (*run)(const array_kernel *self, const kernel_context *context, const kernel_call *call);
  bool takes_epilogue;
  /* Result 0 may be operand 0's own memory, if that is row-major, which saves a copy. Results
   * overlap nothing otherwise. */
  bool works_in_place;
  /* Or NULL. Rearranges an operand 1 that many calls will share into `packed_size` bytes, aligned
   * as temporaries are. A size of 0 means that there is nothing to gain. */
  size_t (*packed_size)(const array_kernel *self, const array_view *operand);
  void (*pack)(const array_kernel *self, const kernel_context *context, const array_view *operand,
               void *packed);
  /* The set of operands whose `data` may be NULL, which stands for an iota along the op's one
   * dimension. */
  uint32_t implied_iotas;
  bool is_pattern; /* It stands for several ops, and has operands of its own. */
};

/* The kernel for a verified op, at any sizes, or NULL if there is none. Of reduces it takes only
 * argmax and argmin. `op`, its operands and its callees outlive the kernel. */
const array_kernel *kernel_prepare(arena *memory, const kernel_isa *isa, const hlo_op *op);

/* A small dot at fixed sizes and strides, or NULL if it is not small or its type is rare. The
 * views' data is ignored: call run(self, out, lhs, rhs, NULL, 0). `out` is row-major and overlaps
 * nothing. */
const tile_kernel *kernel_prepare_small_dot(arena *memory, const kernel_isa *isa, const hlo_op *op,
                                            const array_view *lhs, const array_view *rhs);

/* Copies between views of equal sizes and type that do not overlap, in blocks and on threads. It
 * serves transposes, broadcasts, slices, pads and concatenates. */
void kernel_copy(const kernel_context *context, const array_view *to, const array_view *from);

#endif
