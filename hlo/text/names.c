#include "hlo/text/names.h"

#include "hlo/base/map.h"
#include "hlo/base/trap.h"
#include "hlo/type.h"

#include <string.h>

static bool is_letter(char byte) { return (unsigned)(byte | 0x20) - 'a' < 26 || byte == '_'; }

static bool is_allowed(char byte) {
  return is_letter(byte) || (byte >= '0' && byte <= '9') || byte == '.' || byte == '-';
}

const char *readable_word(const char *word) {
  if (!word) word = "";
  const char *at = word;
  while (is_allowed(*at)) at++;
  if (!*at && is_letter(*word)) return word;
  bool needs_letter = !*word || (is_allowed(*word) && !is_letter(*word));
  char *copy = arena_printf(scratch(), "%s%s", needs_letter ? "_" : "", word);
  for (char *byte = copy; *byte; byte++)
    if (!is_allowed(*byte)) *byte = '_';
  return copy;
}

const char *readable_name(const char *name) {
  name = readable_word(name);
  hlo_type type = type_named(name, strlen(name));
  if (type != HLO_NO_TYPE && type != HLO_TUPLE) return arena_printf(scratch(), "%s_", name);
  if (!strncmp(name, "__", 2) && strncmp(name, "__xla_", 6) != 0)
    return arena_printf(scratch(), "a%s", name + 1);
  return name;
}

bool is_keyword(const char *word) {
  static const char *const keywords[] = {
      "ENTRY",      "FileLocations", "FileNames", "FunctionNames", "HloModule",
      "ROOT",       "StackFrames",   "false",     "inf",           "last_tile_dim_replicate",
      "manual",     "maximal",       "nan",       "replicated",    "shard_as",
      "shard_like", "true",          "unknown",   "unreduced"};
  for (size_t i = 0; i < COUNT_OF(keywords); i++)
    if (!strcmp(word, keywords[i])) return true;
  return false;
}

static bool claim(map *taken, const char *name) {
  void **slot = map_slot(taken, name, strlen(name));
  return !*slot && (*slot = taken);
}

void make_names_readable(const char **names, size_t count) {
  map taken = {.memory = scratch()};
  VECTOR(size_t) unsettled = {0};
  for (size_t i = 0; i < count; i++)
    if (!names[i] || readable_name(names[i]) != names[i] || !claim(&taken, names[i]))
      PUSH(scratch(), unsettled, i);

  size_t suffix = 0; /* Never tried twice, which keeps this linear. */
  for (size_t i = 0; i < unsettled.count; i++) {
    const char *stem = readable_name(names[unsettled.at[i]]), *name = stem;
    while (!claim(&taken, name)) name = arena_printf(scratch(), "%s.%zu", stem, ++suffix);
    names[unsettled.at[i]] = name;
  }
}

void refuse_unsupported_name(byte_string name) {
  static const char *const names[] = {"block_scaling_config", "dot-general", "shuffle",
                                      "sparsity_config"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (name.size == strlen(names[i]) && !memcmp(name.at, names[i], name.size))
      fail(HLO_UNSUPPORTED, "XLA's `%s` is not supported", names[i]);
}
