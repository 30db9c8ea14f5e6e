/* Reads and writes views: a few elements one by one or row by row, and more by a kernel. */
#include "interp/fast/codegen/translator.h"

#include "interp/fast/kernels/strides.h"
#include "interp/fast/run/tile_sources.h"

element_offset offset_in(translator *t, const array_ref *ref, const term_ref *shape, int64_t i) {
  ssa *f = t->f;
  element_offset found = {0};
  ssa_value dense = ssa_constant(f, SSA_WORD, 1);
  for (int d = ref->rank - 1; i; d--) {
    int64_t size = fixed_size(t, shape[d]), along = i % size, known;
    ssa_value stride = ref->strides ? term_value(t, ref->strides[d]) : dense;
    if (ssa_is_constant(f, stride, &known)) {
      found.constant = (int64_t)((uint64_t)found.constant + (uint64_t)known * (uint64_t)along);
    } else {
      stride = ssa_with_number(f, SSA_MULTIPLY, stride, along);
      found.index = found.index ? ssa_binary(f, SSA_ADD, found.index, stride) : stride;
    }
    if (!ref->strides) dense = ssa_binary(f, SSA_MULTIPLY, dense, term_value(t, ref->dims[d]));
    i /= size;
  }
  return found;
}

void fixed_view(const translator *t, const array_ref *ref, const term_ref *shape,
                array_view *view) {
  int64_t dense = 1;
  view_begin(view, NULL, ref->type);
  view->rank = ref->rank;
  for (int d = ref->rank - 1; d >= 0; d--) {
    view->dims[d] = fixed_size(t, shape[d]);
    view->strides[d] = ref->strides ? fixed_size(t, ref->strides[d]) : dense;
    dense = (int64_t)((uint64_t)dense * (uint64_t)fixed_size(t, ref->dims[d]));
  }
}

typedef struct view_kernel {
  tile_kernel kernel;
  int64_t origin; /* Where the first element lies in the span, or an iota's first value. */
  int64_t span;   /* The elements from the lowest place to the highest. */
  array_view view;
} view_kernel;

static void bind_view(const tile_kernel *self, const void *span, array_view *view) {
  const view_kernel *kernel = (const view_kernel *)self;
  view_assign(view, &kernel->view);
  view->data = element_at(span, kernel->origin, type_size(view->type));
}

static void run_read(const tile_kernel *self, void *out, const void *span, const void *b,
                     const void *c, int64_t count) {
  (void)b, (void)c;
  array_view view;
  bind_view(self, span, &view);
  view_read(&view, 0, count, out);
}

static void run_write(const tile_kernel *self, void *span, const void *in, const void *b,
                      const void *c, int64_t count) {
  (void)b, (void)c;
  array_view view;
  bind_view(self, span, &view);
  view_write(&view, 0, count, in);
}

static void run_iota(const tile_kernel *self, void *out, const void *a, const void *b,
                     const void *c, int64_t count) {
  (void)a, (void)b, (void)c;
  const view_kernel *kernel = (const view_kernel *)self;
  iota_tile(&kernel->view, kernel->origin, 0, count, out);
}

static view_kernel *kernel_of_view(translator *t, tile_function *run, const array_view *view) {
  view_kernel *made = NEW(t->memory, view_kernel);
  *made = (view_kernel){{run, 1}, 0, 1, *view};
  view_simplify(&made->view);
  for (int d = 0; d < made->view.rank; d++) {
    int64_t stride = made->view.strides[d];
    if (stride < -INT32_MAX || stride > INT32_MAX) refuse("a large array");
    int64_t reach = (made->view.dims[d] - 1) * stride;
    made->origin += greater(-reach, 0);
    made->span += greater(-reach, reach);
  }
  return made;
}

static array *span_of(translator *t, const view_kernel *kernel, array *whole, ssa_value index) {
  return array_stretch(t->f, whole, ssa_with_number(t->f, SSA_ADD, index, -kernel->origin),
                       kernel->span);
}

array *read_view(translator *t, const array_view *view, array *whole, ssa_value index) {
  const view_kernel *kernel = kernel_of_view(t, run_read, view);
  array *span = span_of(t, kernel, whole, index);
  int64_t count = view_element_count(view);
  if (array_is_splat(span)) return array_splat(*span->numbers, count);
  uint32_t current = ssa_leave_loops(t->f, array_scope(t->f, span));
  array *read = array_by_kernel(t->f, &kernel->kernel, view->type, count, &span, 1);
  t->f->current = current;
  return read;
}

void write_view(translator *t, const array_view *view, array *whole, ssa_value index, array *from) {
  if (whole->count < 0) refuse("a size that varies");
  const view_kernel *kernel = kernel_of_view(t, run_write, view);
  const array *span = span_of(t, kernel, whole, index);
  if (view_is_dense(view))
    array_write(t->f, span->place, from);
  else
    array_call(t->f, &kernel->kernel, from->count, span, &from, 1);
}

static array *read_by_kernel(translator *t, const array_ref *ref, array *whole, int64_t count) {
  array_view view;
  fixed_view(t, ref, ref->dims, &view);
  if (whole) return read_view(t, &view, whole, term_value(t, ref->offset));
  view_kernel *kernel = kernel_of_view(t, run_iota, &view);
  kernel->origin = fixed_size(t, ref->offset);
  uint32_t current = ssa_leave_loops(t->f, 0);
  array *counted = array_by_kernel(t->f, &kernel->kernel, ref->type, count, NULL, 0);
  t->f->current = current;
  return counted;
}

static ssa_value index_of(translator *t, const array_ref *ref, element_offset at) {
  ssa_value index = term_value(t, ref->offset);
  return at.index ? ssa_binary(t->f, SSA_ADD, index, at.index) : index;
}

/* `whole` is NULL for an iota, here and below. */
static number element_of_view(translator *t, const array_ref *ref, array *whole, int64_t i) {
  element_offset at = offset_in(t, ref, ref->dims, i);
  ssa_value index = index_of(t, ref, at);
  if (whole) return array_element_at(t->f, whole, index, at.constant);
  index = ssa_with_number(t->f, SSA_ADD, index, at.constant);
  number counted = number_convert(t->f, OP_CONVERT, ref->type, (number){HLO_S64, {index}});
  if (!counted.part[0]) refuse("an iota of a rare type");
  return counted;
}

/* NULL unless each row is one number or a run of them, and vectors of that save work on each pass.
 */
static array *read_rows(translator *t, const array_ref *ref, array *whole, int64_t count) {
  ssa *f = t->f;
  int64_t length = fixed_size(t, ref->dims[ref->rank - 1]), stride;
  if (count < FEWEST_IN_VECTORS || length < FEWEST_LANES || !ref->strides ||
      !type_has_lanes(ref->type) ||
      !ssa_is_constant(f, term_value(t, ref->strides[ref->rank - 1]), &stride) ||
      (stride && (stride != 1 || !whole || whole->count < 0)) ||
      (whole && array_is_invariant(f, whole) &&
       ssa_at(f, term_value(t, ref->offset))->op == SSA_CONSTANT))
    return NULL;
  if (stride && whole->lanes == 1)
    whole = array_at(whole->type, whole->count, array_place(f, whole), NULL);
  array **rows = NEW_ARRAY(scratch(), array *, (size_t)(count / length));
  for (int64_t i = 0; i < count; i += length) {
    element_offset at = offset_in(t, ref, ref->dims, i);
    ssa_value index = ssa_with_number(f, SSA_ADD, index_of(t, ref, at), at.constant);
    rows[i / length] = stride ? array_stretch(f, whole, index, length)
                              : array_splat(element_of_view(t, ref, whole, i), length);
  }
  return array_of_rows(f, rows, count / length);
}

array *read_array(translator *t, const array_ref *ref) {
  int64_t count = fixed_count(t, ref->dims, ref->rank);
  array *whole = t->plan->slots[ref->slot].kind == SLOT_IOTA ? NULL : slot_value(t, ref);
  if (ref->is_splat || count == 1) return array_splat(element_of_view(t, ref, whole, 0), count);
  if (whole && ref->is_dense) return array_stretch(t->f, whole, term_value(t, ref->offset), count);
  if (count > MOST_UNROLLED) return read_by_kernel(t, ref, whole, count);
  array *by_rows = read_rows(t, ref, whole, count);
  if (by_rows) return by_rows;
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)count);
  for (int64_t i = 0; i < count; i++) numbers[i] = element_of_view(t, ref, whole, i);
  return array_of_numbers(ref->type, count, numbers, 1);
}

number read_scalar(translator *t, const array_ref *ref) {
  return array_element(t->f, read_array(t, ref), 0);
}
