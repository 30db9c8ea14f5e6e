#include "interp/fast/kernels/families.h"
#include "interp/fast/kernels/product.h"

/* HLO_NO_TYPE if there is none. Integers wrap, so 32 bits serve every narrower result. */
static hlo_type sum_type(hlo_type left, hlo_type right, hlo_type result) {
  /* A count of true products never rounds to 0. */
  if (left == HLO_PRED && right == HLO_PRED && result == HLO_PRED) return HLO_F32;
  int kinds = type_is(result, KIND_FLOAT) ? KINDS_REAL : KINDS_INTEGER;
  if (!type_is(left, kinds) || !type_is(right, kinds) || !type_is(result, kinds & ~KIND_PRED))
    return HLO_NO_TYPE;
  if (kinds == KINDS_INTEGER) return type_size(result) <= 4 ? HLO_U32 : HLO_NO_TYPE;
  return left == HLO_F64 || right == HLO_F64 || result == HLO_F64 ? HLO_F64 : HLO_F32;
}

static const tile_kernel *convert_if_needed(arena *memory, const kernel_isa *isa, hlo_type from,
                                            hlo_type to) {
  bool same_bits = type_is(from, KINDS_INTEGER) && type_is(to, KINDS_INTEGER) &&
                   type_size(from) == type_size(to);
  return same_bits ? NULL : convert_unless_equal(memory, isa, from, to);
}

const product_kernels *product_kernels_for(const kernel_isa *isa, hlo_type type) {
  for (int i = 0; i < PRODUCT_TYPES; i++)
    if (isa->products[i]->type == type) return isa->products[i];
  return NULL;
}

bool product_domain_of(arena *memory, const kernel_isa *isa, hlo_type left, hlo_type right,
                       hlo_type result, product_domain *domain) {
  hlo_type type = sum_type(left, right, result);
  if (type == HLO_NO_TYPE) return false;
  *domain = (product_domain){
      product_kernels_for(isa, type), convert_if_needed(memory, isa, left, type),
      convert_if_needed(memory, isa, right, type), convert_if_needed(memory, isa, type, result)};
  return true;
}

bool product_domain_prepare(arena *memory, const kernel_isa *isa, const hlo_op *op,
                            product_domain *domain) {
  return product_domain_of(memory, isa, operand_shape(op, 0)->type, operand_shape(op, 1)->type,
                           op->shape->type, domain);
}

void *product_domain_sums(const product_domain *domain, const kernel_context *context,
                          const kernel_call *call) {
  if (!domain->to_result) return call->results->data;
  return kernel_temporary(context, view_element_count(call->results),
                          type_size(domain->kernels->type));
}

static void finish_range(void *context, int worker, int64_t begin, int64_t end) {
  const kernel_call *call = context;
  call->epilogue(call->epilogue_context, worker, begin, 1, end - begin, end - begin);
}

void product_domain_finish(const product_domain *domain, const kernel_context *context,
                           const kernel_call *call, const void *sums) {
  const array_view *result = call->results;
  int64_t count = view_element_count(result);
  if (domain->to_result)
    kernel_convert(context, domain->to_result, result->data, result->type, sums,
                   domain->kernels->type, count);
  if (call->epilogue)
    parallel_for(context->run, context->threads, count, 4, finish_range, (void *)call);
}
