/* SmolLM2's tokenizer: byte-pair encoding, in which a lower number is merged first. */
#ifndef TOKENIZER_H
#define TOKENIZER_H

#include <stddef.h>
#include <stdint.h>

enum { TURN_START = 1, TURN_END = 2 };

/* `vocabulary` has each token's text and a 0, in order, and must stay. Returns 0 on failure. */
int tokenizer_start(const char *vocabulary, size_t size);

const char *token_text(int32_t token);

/* Writes at most one token for each byte of the text, and returns their end. */
int32_t *tokenize(const char *text, int32_t *tokens);

#endif
