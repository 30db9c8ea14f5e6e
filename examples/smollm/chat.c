/* Answers a question with the model that export.py wrote. Run it in that folder:
 *
 *   chat "What is the capital of France?" */
#include "tokenizer.h"

#include <dynhlo/dynhlo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The parameters are the tokens, each layer's keys and values, and the weights. The results are the
 * next token, and the keys and values. */
enum { CACHES = 60, PARAMETERS = 1 + CACHES + 272, LONGEST_ANSWER = 500 };

static void check(hlo_error *error) {
  if (!error) return;
  fprintf(stderr, "%s\n", hlo_error_message(error));
  exit(1);
}

static double seconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static hlo_literal *prompt_for(const char *question) {
  static const char system[] =
      "system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face";
  size_t size = strlen(question) + sizeof "user\n";
  char *user = malloc(size);
  int32_t *tokens = malloc((size + 2 * sizeof system) * sizeof *tokens), *end = tokens;
  if (!user || !tokens) abort();
  snprintf(user, size, "user\n%s", question);
  const char *turns[] = {system, user, "assistant\n"};
  for (int i = 0; i < 3; i++) {
    if (i) *end++ = TURN_END, end = tokenize("\n", end);
    *end++ = TURN_START;
    end = tokenize(turns[i], end);
  }
  hlo_literal *prompt;
  check(hlo_literal_new(HLO_S32, (int64_t[]){end - tokens}, 1, tokens, &prompt));
  free(tokens);
  free(user);
  return prompt;
}

/* The run takes the caches, and appends to them in place. Its results are the next arguments. */
static int32_t next_token(const hlo_executable *step, hlo_literal **arguments) {
  hlo_literal *results;
  check(hlo_run_donating(step, arguments, PARAMETERS, NULL, &results));
  hlo_literal_release(arguments[0]);
  for (size_t i = 0; i <= CACHES; i++)
    arguments[i] = hlo_literal_retain(hlo_literal_tuple_element(results, i));
  hlo_literal_release(results);
  return *(const int32_t *)hlo_literal_data(arguments[0]);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s QUESTION\n", argv[0]);
    return 2;
  }
  hlo_module *module;
  hlo_executable *step;
  hlo_arrays *vocabulary, *weights;
  check(hlo_module_load("step.pb", NULL, &module));
  check(hlo_compile(module, NULL, &step));
  check(hlo_arrays_load("vocabulary.npy", NULL, &vocabulary));
  const hlo_literal *texts = hlo_arrays_value(vocabulary, 0);
  if (!tokenizer_start(hlo_literal_data(texts), (size_t)*hlo_shape_dims(hlo_literal_shape(texts))))
    check(hlo_error_new(HLO_INVALID, "vocabulary.npy is not SmolLM2's"));

  hlo_literal *arguments[PARAMETERS] = {prompt_for(argv[1])};
  for (size_t i = 1; i <= CACHES; i++)
    check(hlo_literal_new(HLO_F32, (int64_t[]){0, 3, 64}, 3, NULL, &arguments[i]));
  check(hlo_arrays_load("model.safetensors", NULL, &weights));
  hlo_match_options by_name = {.struct_size = sizeof by_name, .cast = 1};
  check(hlo_arrays_match(&weights, 1, module, &by_name, arguments, PARAMETERS));
  hlo_arrays_free(weights);

  int32_t token = next_token(step, arguments), count = 0;
  double start = seconds();
  for (; token != TURN_END && count < LONGEST_ANSWER; count++) {
    fputs(token_text(token), stdout);
    fflush(stdout);
    token = next_token(step, arguments);
  }
  fprintf(stderr, "\n%d tokens, %.1f a second\n", count, count / (seconds() - start));

  for (size_t i = 0; i < PARAMETERS; i++) hlo_literal_release(arguments[i]);
  hlo_arrays_free(vocabulary);
  hlo_executable_release(step);
  hlo_module_release(module);
  return 0;
}
