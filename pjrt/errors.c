/* Errors, and events, which are born ready. */
#include "pjrt/plugin.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct pjrt_error {
  const void *functions; /* PJRT reserves this. */
  pjrt_code code;
  const char *message;
};

/* An event is just its outcome, so making one cannot fail. */
static pjrt_error success = {0},
                  no_memory = {NULL, PJRT_Error_Code_RESOURCE_EXHAUSTED, "out of memory"};

pjrt_error *out_of_memory(void) { return &no_memory; }

pjrt_error *error_new(pjrt_code code, const char *message, size_t size) {
  pjrt_error *error = calloc(1, sizeof *error + size + 1);
  if (!error) return out_of_memory();
  if (size) memcpy(error + 1, message, size);
  *error = (pjrt_error){.code = code, .message = (const char *)(error + 1)};
  return error;
}

pjrt_error *failure(pjrt_code code, const char *format, ...) {
  char message[512];
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
  return error_new(code, message, strlen(message));
}

static pjrt_code code_of(hlo_code code) {
  switch (code) {
  case HLO_INVALID: return PJRT_Error_Code_INVALID_ARGUMENT;
  case HLO_UNSUPPORTED: return PJRT_Error_Code_UNIMPLEMENTED;
  case HLO_RUN_FAILED: return PJRT_Error_Code_FAILED_PRECONDITION;
  case HLO_LIMIT:
  case HLO_OUT_OF_MEMORY: return PJRT_Error_Code_RESOURCE_EXHAUSTED;
  case HLO_CANCELLED: return PJRT_Error_Code_CANCELLED;
  default: return PJRT_Error_Code_INTERNAL;
  }
}

pjrt_error *from_library(hlo_error *error) {
  if (!error) return NULL;
  const char *message = hlo_error_message(error);
  pjrt_error *converted = error_new(code_of(hlo_error_code(error)), message, strlen(message));
  hlo_error_free(error);
  return converted;
}

static void error_free(pjrt_error *error) {
  if (error != &success && error != &no_memory) free(error);
}

ANSWER(Error_Destroy, error_free(args->error))
ANSWER(Error_Message, SET_TEXT(message, args->error->message))
ANSWER(Error_GetCode, args->code = args->error->code)
ANSWER(Error_ForEachPayload, )

pjrt_event *event_of(pjrt_error *error) { return (pjrt_event *)(error ? error : &success); }

static pjrt_error *outcome_of(const pjrt_event *event) {
  const pjrt_error *error = (const pjrt_error *)event;
  return error == &success ? NULL : error_new(error->code, error->message, strlen(error->message));
}

ANSWER(Event_Destroy, error_free((pjrt_error *)args->event))
ANSWER(Event_IsReady, args->is_ready = true)
ANSWER(Event_OnReady, args->callback(outcome_of(args->event), args->user_arg))
pjrt_error *Event_Error(pjrt_Event_Error *args) { return outcome_of(args->event); }
pjrt_error *Event_Await(pjrt_Event_Await *args) { return outcome_of(args->event); }
