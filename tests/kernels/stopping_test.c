/* A kernel that has one long item of work must still end with its run. */
#include "tests/kernels/harness.h"

static array_view fresh_array(const hlo_shape *shape) {
  array_view view;
  view_set_dense(&view, test_buffer(shape_byte_size(shape)), shape->type, shape->dims, shape->rank);
  return view;
}

static hlo_error *try_kernel(const hlo_op *op, const kernel_context *context,
                             const kernel_call *call) {
  const array_kernel *kernel = kernel_prepare(scratch(), context->isa, op);
  trap attempt;
  TRY (attempt) kernel->run(kernel, context, call);
  return trap_end(&attempt);
}

/* Cuts the run short at one point after another, by doubling its budget of work from `least`. The
 * first run must leave its result unfinished, and every run must stay inside its memory. */
static void check_stops(uint64_t *seed, int64_t least, const char *text) {
  const hlo_op *op = root_of(text);
  array_view operands[3], results[2];
  for (size_t i = 0; i < op->operand_count; i++) {
    operands[i] = fresh_array(operand_shape(op, i));
    fill_values(seed, operands[i].type, operands[i].data, view_element_count(&operands[i]),
                SMALL_INTEGERS);
  }
  const hlo_shape *const *shapes = shape_is_tuple(op->shape) ? op->shape->elements : &op->shape;
  void *unfinished = NULL;
  for (int64_t budget = least;; budget *= 2) {
    for (size_t i = 0; i < (shape_is_tuple(op->shape) ? op->shape->count : 1); i++)
      results[i] = fresh_array(shapes[i]);
    kernel_context context = test_context(&portable_isa, 1);
    context.run->work_limit = budget;
    hlo_error *error = try_kernel(op, &context, &(kernel_call){.operands = operands, results});
    if (!error) break;
    FAILS(error, "too much work");
    if (!unfinished) unfinished = results->data;
  }
  cr_assert(unfinished && memcmp(unfinished, results->data, shape_byte_size(shapes[0])) != 0, "%s",
            text);
}

KERNEL_TEST(stopping, within_one_line_of_a_sort) {
  check_stops(seed, 1000,
              FORMAT("%s ENTRY e { x = f64[140000] parameter(0) "
                     "ROOT y = sort(x), dimensions={0}, to_apply=less }",
                     binary_text("less", HLO_F64, "compare(a, b), direction=LT")));
  check_stops(seed, 1000, "ENTRY e { x = s64[140000] parameter(0) ROOT y = topk(x), k=70000 }");
  check_stops(seed, 1000, "ENTRY e { x = f32[140000] parameter(0) ROOT y = topk(x), k=2000 }");
}

KERNEL_TEST(stopping, within_one_line_of_an_fft) {
  check_stops(seed, 70000, /* Enough to find the roots. */
              "ENTRY e { x = c64[65536] parameter(0) "
              "ROOT y = fft(x), fft_type=FFT, fft_length={65536} }");
}

KERNEL_TEST(stopping, within_one_block_of_a_convolution) {
  for (int groups = 1; groups <= 8; groups += 7)
    check_stops(seed, 100,
                FORMAT("ENTRY e { x = f32[1,5500,%d] parameter(0) w = f32[5000,1,8] parameter(1) "
                       "ROOT y = convolution(x, w), window={size=5000}, dim_labels=b0f_0io->b0f, "
                       "feature_group_count=%d }",
                       groups, groups));
}

KERNEL_TEST(stopping, within_one_plane_of_a_select_and_scatter) {
  check_stops(seed, 10000, /* Enough to fill the result. */
              FORMAT("%s %s ENTRY e { x = f32[2000] parameter(0) g = f32[1901] parameter(1) "
                     "i = f32[] parameter(2) ROOT y = select-and-scatter(x, g, i), "
                     "window={size=100}, select=pick, scatter=sum }",
                     binary_text("pick", HLO_F32, "compare(a, b), direction=GE"),
                     binary_text("sum", HLO_F32, "add(a, b)")));
}
