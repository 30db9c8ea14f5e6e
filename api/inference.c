/* The public face of value inference. */
#include "dynhlo/inference.h"

#include "api/call.h"
#include "builder/inference/inference.h"
#include "hlo/base/memory.h"

struct hlo_inference {
  arena memory;
  inference *known; /* Made on first use. */
};

static hlo_inference *make_inference(void) {
  hlo_inference *made = memory_allocate(sizeof *made);
  *made = (hlo_inference){0};
  return made;
}

hlo_error *hlo_inference_new(hlo_inference **inference) {
  RETURN_THROUGH(inference, make_inference());
}

void hlo_inference_free(hlo_inference *inference) {
  if (inference) arena_free(&inference->memory);
  memory_free(inference);
}

static struct inference *knowledge(hlo_inference *inference, const hlo_op *op) {
  REQUIRE_ARGUMENT(inference);
  REQUIRE_ARGUMENT(op);
  if (!inference->known) inference->known = inference_new_thorough(&inference->memory);
  return inference->known;
}

static hlo_literal *ask(hlo_inference *inference, const hlo_op *op, hlo_question question) {
  if (question < HLO_LOWER_BOUND || question > HLO_IS_DYNAMIC)
    fail(HLO_INVALID, "%d is not a question", question);
  return inference_answer(knowledge(inference, op), op, (inference_question)question);
}

hlo_error *hlo_infer(hlo_inference *inference, const hlo_op *op, hlo_question question,
                     hlo_literal **answer) {
  RETURN_THROUGH(answer, hlo_literal_retain(ask(inference, op, question)));
}

static void ask_size(hlo_inference *inference, const hlo_op *op, size_t dimension, int64_t *lower,
                     int64_t *upper) {
  REQUIRE_ARGUMENT(lower);
  REQUIRE_ARGUMENT(upper);
  *lower = *upper = 0;
  struct inference *known = knowledge(inference, op);
  if (dimension >= (size_t)op->shape->rank)
    fail_at(op, HLO_INVALID, "%s has no dimension %zu", shape_string(op->shape), dimension);
  int_range size = inference_size(known, op, (int)dimension);
  *lower = size.lower;
  *upper = size.upper;
}

hlo_error *hlo_infer_size(hlo_inference *inference, const hlo_op *op, size_t dimension,
                          int64_t *lower, int64_t *upper) {
  trap attempt;
  TRY (attempt) ask_size(inference, op, dimension, lower, upper);
  return trap_end(&attempt);
}
