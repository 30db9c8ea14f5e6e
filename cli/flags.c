#include "cli/command.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct given_flag {
  const flag *flag;
  const char *value;
};

#define FOR_EACH_FLAG(each, chosen)                                                                \
  for (int list = 0; list < MAX_FLAG_LISTS && (chosen)->flags[list]; list++)                       \
    for (const flag *each = (chosen)->flags[list]; each->name; each++)

const char *suggestion_text(const suggestion *found) {
  return found->best ? formatted("; did you mean `%s`?", found->best) : "";
}

void usage_error(const invocation *call, const char *format, ...) {
  const command *chosen = call->command;
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "dynhlo %s: ", chosen->name);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fprintf(stderr, "\nUsage: dynhlo %s %s\nTry `dynhlo %s --help`.\n", chosen->name, chosen->usage,
          chosen->name);
  quit(STATUS_USAGE);
}

void print_help(const command *chosen) {
  printf("Usage: dynhlo %s %s\n\n%s.\n", chosen->name, chosen->usage, chosen->summary);
  if (chosen->details) printf("\n%s\n", chosen->details);
  puts("\nOptions:");
  FOR_EACH_FLAG(each, chosen) {
    const char *form = formatted("%s%s %s", strcmp(each->name, "--output") == 0 ? "-o, " : "",
                                 each->name, each->value ? each->value : "");
    printf("  %-21s %s\n", form, each->help);
  }
  printf("\nExample:\n  %s\n", chosen->example);
}

static const flag *flag_named(const invocation *call, const char *name) {
  suggestion found = {.word = name};
  FOR_EACH_FLAG(each, call->command) {
    if (strcmp(each->name, strcmp(name, "-o") == 0 ? "--output" : name) == 0) return each;
    consider_spelling(&found, each->name);
  }
  consider_spelling(&found, "--help");
  usage_error(call, "unknown option `%s`%s", name, suggestion_text(&found));
}

/* getopt_long's answer for a flag is this plus its place in the table. */
enum { FIRST_FLAG = 256 };

static const struct option *option_table(const command *chosen) {
  size_t count = 0;
  FOR_EACH_FLAG(each, chosen) count++;
  struct option *table = allocate(count + 2, sizeof *table), *next = table;
  FOR_EACH_FLAG(each, chosen) {
    *next = (struct option){each->name + 2, each->value != NULL, NULL,
                            FIRST_FLAG + (int)(next - table)};
    next++;
  }
  *next = (struct option){"help", no_argument, NULL, 'h'};
  return table;
}

static void add_flag(invocation *call, const char *name, const char *value) {
  const flag *known = flag_named(call, name);
  if (known->value && (!value || !*value))
    usage_error(call, "%s needs a value: %s", name, known->value);
  call->flags[call->flag_count++] = (struct given_flag){known, known->value ? value : ""};
}

invocation parse_invocation(const command *chosen, int word_count, char **words) {
  /* Digits are listed so that a negative number is an operand. */
  static const char letters[] = "-:ho:0::1::2::3::4::5::6::7::8::9::";
  invocation call = {.command = chosen,
                     .operands = allocate((size_t)word_count, sizeof *call.operands),
                     .flags = allocate((size_t)word_count, sizeof *call.flags)};
  const struct option *table = option_table(chosen);
  for (int at = optind, found; (found = getopt_long(word_count, words, letters, table, NULL)) != -1;
       at = optind) {
    const char *word = words[at], *name = formatted("%.*s", (int)strcspn(word, "="), word);
    int meant = found == ':' ? optopt : found;
    if (found == 'h') {
      print_help(chosen);
      quit(STATUS_OK);
    } else if (found == '?') {
      usage_error(&call, "%s takes no value", flag_named(&call, name)->name);
    } else if (meant >= FIRST_FLAG) {
      add_flag(&call, formatted("--%s", table[meant - FIRST_FLAG].name), optarg);
    } else if (meant == 'o') {
      add_flag(&call, "-o", word[2] == '=' ? word + 3 : optarg);
    } else {
      call.operands[call.operand_count++] = word;
    }
  }
  while (optind < word_count) call.operands[call.operand_count++] = words[optind++];
  if (call.operand_count < chosen->least_operands)
    usage_error(&call, "%.*s is missing", (int)strcspn(chosen->usage, " ."), chosen->usage);
  if (call.operand_count > chosen->most_operands)
    usage_error(&call, "unexpected argument `%s`", call.operands[chosen->most_operands]);
  return call;
}

const char *flag_occurrence(const invocation *call, const char *name, size_t index) {
  for (size_t i = 0; i < call->flag_count; i++)
    if (strcmp(call->flags[i].flag->name, name) == 0 && index-- == 0) return call->flags[i].value;
  return NULL;
}

const char *flag_text(const invocation *call, const char *name) {
  for (size_t i = call->flag_count; i-- > 0;)
    if (strcmp(call->flags[i].flag->name, name) == 0) return call->flags[i].value;
  return NULL;
}

bool has_flag(const invocation *call, const char *name) { return flag_text(call, name); }

void refuse_both(const invocation *call, const char *name, const char *other) {
  if (has_flag(call, name) && has_flag(call, other))
    usage_error(call, "give either %s or %s", name, other);
}

const char *required_flag(const invocation *call, const char *name) {
  if (!has_flag(call, name))
    usage_error(call, "%s %s is required", strcmp(name, "--output") == 0 ? "-o" : name,
                flag_named(call, name)->value);
  return flag_text(call, name);
}

bool take_integer(const char **rest, int64_t *value) {
  const char *start = *rest;
  for (*value = 0; isdigit((unsigned char)**rest); ++*rest)
    if (__builtin_mul_overflow(*value, 10, value) ||
        __builtin_add_overflow(*value, **rest - '0', value))
      return false;
  return *rest != start;
}

int64_t flag_integer(const invocation *call, const char *name, int64_t least, int64_t most,
                     int64_t absent) {
  const char *written = flag_text(call, name), *rest = written;
  if (!written) return absent;
  int64_t value;
  if (!take_integer(&rest, &value) || *rest || value < least || value > most)
    usage_error(call, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not `%s`", name,
                least, most, written);
  return value;
}

double flag_number(const invocation *call, const char *name, double absent) {
  const char *written = flag_text(call, name);
  if (!written) return absent;
  char *end;
  double value = strtod(written, &end);
  if (end == written || *end || !isfinite(value) || value < 0)
    usage_error(call, "%s must be a number from 0 up, not `%s`", name, written);
  return value;
}

uint64_t flag_bytes(const invocation *call, const char *name) {
  const char *written = flag_text(call, name), *units = "KMGT";
  if (!written) return 0;
  char *end;
  double value = strtod(written, &end);
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  if (unit) {
    value = ldexp(value, 10 * (int)(unit - units + 1));
    end += end[1] == 'i' ? 2 : 1;
  }
  if (!(value >= 1 && value < 0x1p63) || (*end && strcasecmp(end, "B") != 0))
    usage_error(call, "%s must be a size such as 4096, 512M or 2G, not `%s`", name, written);
  return (uint64_t)value;
}

int flag_choice(const invocation *call, const char *name, const char *const *choices) {
  const char *written = flag_text(call, name), *listed = choices[0];
  if (!written) return 0;
  for (int i = 0; choices[i]; i++) {
    if (strcmp(choices[i], written) == 0) return i;
    if (i) listed = formatted("%s%s%s", listed, choices[i + 1] ? ", " : " or ", choices[i]);
  }
  usage_error(call, "%s must be %s, not `%s`", name, listed, written);
}

const int64_t *flag_list(const invocation *call, const char *name, bool allows_none,
                         size_t *count) {
  const char *written = flag_text(call, name), *rest = written;
  *count = 0;
  if (!written) return NULL;
  int64_t *values = allocate(strlen(written) + 1, sizeof *values);
  for (bool is_good = true; is_good; is_good = is_good && *rest++ == ',') {
    rest += strspn(rest, " ");
    if (allows_none && strncasecmp(rest, "none", 4) == 0) {
      values[(*count)++] = -1;
      rest += 4;
    } else {
      is_good = take_integer(&rest, &values[(*count)++]);
    }
    if (is_good && !*rest) return values;
  }
  usage_error(call, "%s must be a list such as %s, not `%s`", name, allows_none ? "0,none" : "0,1",
              written);
}
