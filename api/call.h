#ifndef API_CALL_H
#define API_CALL_H

#include "hlo/base/trap.h"

/* The whole body of a public call that sets `*output` to `value`, or clears it and returns what
 * computing `value` raised. */
#define RETURN_THROUGH(output, value)                                                              \
  if (!(output)) return hlo_error_new(HLO_INVALID, "the output `" #output "` is NULL");            \
  *(output) = NULL;                                                                                \
  trap attempt;                                                                                    \
  TRY (attempt) *(output) = (value);                                                               \
  return trap_end(&attempt)

#endif
