/* Value inference: what is known of an op's value before any run. Answers are sound: they hold on
 * every run that does not fail, wrap-around included. Where nothing is known they say so. */
#ifndef DYNHLO_INFERENCE_H
#define DYNHLO_INFERENCE_H

#include "dynhlo/module.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t hlo_question;
enum {
  HLO_LOWER_BOUND = 0,    /* The type's lowest value where nothing is known. Says nothing of NaN. */
  HLO_UPPER_BOUND = 1,    /* The type's highest value where nothing is known. */
  HLO_CONSTANT_VALUE = 2, /* Zero where no constant is known. */
  HLO_IS_DYNAMIC = 3      /* Of type pred: true where no constant is known. */
};

/* Remembers what it has found, so that asking about every op takes linear time in all. One thread
 * may use it at a time. The ops may be a module's or a builder's; once one of those is freed, the
 * inference may only be freed too. */
typedef struct hlo_inference hlo_inference;

/* Makes an inference that knows nothing yet. */
HLO_API hlo_error *hlo_inference_new(hlo_inference **inference);

/* Frees an inference. Its answers stay valid. */
HLO_API void hlo_inference_free(hlo_inference *inference);

/* Answers for each element, in a literal that has the op's shape at its bounds. Nothing is known of
 * the parameters of the op's own computation but their shapes. No op makes it fail. */
HLO_API hlo_error *hlo_infer(hlo_inference *inference, const hlo_op *op, hlo_question question,
                             hlo_literal **answer);

/* Sets the least and the greatest actual size of one dimension of an array. */
HLO_API hlo_error *hlo_infer_size(hlo_inference *inference, const hlo_op *op, size_t dimension,
                                  int64_t *lower, int64_t *upper);

#ifdef __cplusplus
}
#endif
#endif
