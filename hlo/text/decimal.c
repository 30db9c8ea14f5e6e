#include "hlo/text/decimal.h"

#include "hlo/text/hlo_text.h"
#include "hlo/text/scanner.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  EXACT_POWERS = 22,    /* Powers of ten that a double holds exactly. */
  DECISIVE_DIGITS = 780 /* No double, or midpoint of two, has more significant digits. */
};

static const double powers_of_ten[EXACT_POWERS + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Writes backwards from `end`, and returns the first digit. */
static char *put_digits(char *end, uint64_t value) {
  do *--end = (char)('0' + value % 10);
  while (value /= 10);
  return end;
}

void emit_unsigned(text *out, uint64_t value) {
  char buffer[20], *end = buffer + sizeof buffer, *first = put_digits(end, value);
  text_append(out, first, (size_t)(end - first));
}

/* Reading */

/* The integer that `digits` spell, without leading zeros, times ten to the `exponent`. */
typedef struct decimal {
  int count;
  int64_t exponent;
  uint64_t integer; /* The digits, if there are fewer than 20. */
  char digits[DECISIVE_DIGITS + 32];
} decimal;

static const char *take_digits(decimal *number, const char *at, const char *end, bool is_fraction) {
  int count = number->count;
  uint64_t integer = number->integer;
  int64_t exponent = number->exponent;
  for (; at < end && is_decimal_digit(*at); at++) {
    exponent -= is_fraction;
    if (count >= DECISIVE_DIGITS) {
      exponent++;
      if (*at != '0') number->digits[count - 1] = '1'; /* Only that more follows matters. */
    } else if (count || *at != '0') {
      number->digits[count++] = *at;
      integer = integer * 10 + (uint64_t)(*at - '0');
    }
  }
  number->count = count;
  number->integer = integer;
  number->exponent = exponent;
  return at;
}

static const char *take_exponent(decimal *number, const char *start, const char *end) {
  if (start == end || (*start != 'e' && *start != 'E')) return start;
  const char *at = start + 1;
  bool is_negative = at < end && *at == '-';
  at += at < end && (*at == '-' || *at == '+');
  if (at == end || !is_decimal_digit(*at)) return start;
  int64_t exponent = 0;
  for (; at < end && is_decimal_digit(*at); at++)
    if (exponent < INT64_MAX / 100) exponent = exponent * 10 + (*at - '0');
  number->exponent += is_negative ? -exponent : exponent;
  return at;
}

static double nearest_double(decimal *number) {
  if (!number->count) return 0;
  int64_t exponent = number->exponent;
  uint64_t magnitude = (uint64_t)(exponent < 0 ? -exponent : exponent);
  /* One operation on two exact doubles is rounded correctly. */
  if (number->count < 20 && number->integer >> 53 == 0 && magnitude <= EXACT_POWERS)
    return exponent < 0 ? (double)number->integer / powers_of_ten[magnitude]
                        : (double)number->integer * powers_of_ten[magnitude];
  char *suffix = number->digits + number->count;
  memcpy(suffix, exponent < 0 ? "e-0000" : "e+0000", 7);
  put_digits(suffix + 6, magnitude < 9999 ? magnitude : 9999);
  return strtod(number->digits, NULL);
}

/* Sets `number` to a positive value, rounded to `count` digits. */
static void round_to_digits(decimal *number, double value, int count) {
  char printed[DECISIVE_DIGITS + 32];
  snprintf(printed, sizeof printed, "%.*e", count - 1, value);
  const char *exponent = strrchr(printed, 'e');
  number->count = 0;
  number->integer = 0;
  take_digits(number, printed, printed + 1, false);
  take_digits(number, exponent - (count - 1), exponent, false);
  number->exponent = 1 - count;
  take_exponent(number, exponent, exponent + strlen(exponent));
}

/* The sign of `number` less a positive value. */
static int compare_exactly(const decimal *number, double value) {
  decimal other;
  other.exponent = 0;
  round_to_digits(&other, value, DECISIVE_DIGITS);
  int64_t lead = (number->exponent + number->count) - (other.exponent + other.count);
  if (lead) return lead < 0 ? -1 : 1;
  for (int i = 0; i < other.count; i++) {
    char digit = i < number->count ? number->digits[i] : '0';
    if (digit != other.digits[i]) return digit - other.digits[i];
  }
  return 0;
}

static double narrow(hlo_type type, double value) {
  if (type == HLO_F64) return value;
  return type == HLO_F32 ? (float)value : scalar_narrow(type, (scalar){.f = value}).f;
}

/* Rounding to a double and then to the type is right unless the double is a tie. */
static double nearest_of_type(hlo_type type, const decimal *number, double wide) {
  double rounded = narrow(type, wide);
  uint64_t bits;
  memcpy(&bits, &wide, sizeof bits);
  if (rounded == wide || bits << 36) return rounded; /* A tie has at most 25 significant bits. */
  double below = narrow(type, nextafter(wide, 0)), above = narrow(type, nextafter(wide, INFINITY));
  if (below == above || isnan(below) || wide == 0) return rounded;
  int side = compare_exactly(number, wide);
  return side < 0 ? below : side > 0 ? above : rounded;
}

size_t parse_float(byte_string source, hlo_type type, double *value) {
  if (!source.size) return 0;
  const char *end = source.at + source.size;
  const char *first = source.at + (*source.at == '-' || *source.at == '+');
  decimal number;
  number.count = 0;
  number.exponent = 0;
  number.integer = 0;
  const char *at = take_digits(&number, first, end, false);
  bool has_point = at < end && *at == '.';
  if (has_point) at = take_digits(&number, at + 1, end, true);
  if (at - first == has_point) return 0;
  at = take_exponent(&number, at, end);
  *value = nearest_of_type(type, &number, nearest_double(&number));
  if (*source.at == '-') *value = narrow(type, -*value);
  return (size_t)(at - source.at);
}

/* Writing */

/* As round_to_digits, but much faster, for values that a float holds. It may miss by one in the
 * last digit, or give one digit more, which at worst costs a digit. */
static void approximate(decimal *number, double value, int count) {
  int exponent = (int)floor(log10(value)) + 1 - count, magnitude = abs(exponent);
  double scale = magnitude <= EXACT_POWERS ? powers_of_ten[magnitude] : pow(10, magnitude);
  char buffer[20], *end = buffer + sizeof buffer;
  char *first = put_digits(end, (uint64_t)llrint(exponent < 0 ? value * scale : value / scale));
  number->count = 0;
  number->integer = 0;
  number->exponent = exponent;
  take_digits(number, first, end, false);
}

static void round_and_trim(decimal *number, hlo_type type, double value, int count) {
  number->exponent = 0;
  (type == HLO_F64 ? round_to_digits : approximate)(number, value, count);
  for (; number->count > 1 && number->integer % 10 == 0; number->count--) {
    number->integer /= 10;
    number->exponent++;
  }
}

/* XLA rounds twice, by way of a double. */
static bool reads_back(decimal *number, hlo_type type, double value) {
  double wide = nearest_double(number);
  return narrow(type, wide) == value && nearest_of_type(type, number, wide) == value;
}

/* As printf's %g lays it out. */
static void emit_digits(text *out, uint64_t integer, int exponent) {
  char buffer[20], *end = buffer + sizeof buffer, *digits = put_digits(end, integer);
  int count = (int)(end - digits), leading = exponent + count - 1;
  bool is_scientific = leading < -4 || (exponent > 0 && leading >= 6);
  int whole = is_scientific ? 1 : leading < 0 ? 0 : leading < count ? leading + 1 : count;
  if (whole)
    text_append(out, digits, (size_t)whole);
  else
    text_append(out, "0.000", (size_t)(1 - leading));
  if (whole && whole < count) text_add_char(out, '.');
  text_append(out, digits + whole, (size_t)(count - whole));
  if (is_scientific) {
    text_add(out, leading < 0 ? "e-" : "e+");
    if (abs(leading) < 10) text_add_char(out, '0');
    emit_unsigned(out, (uint64_t)abs(leading));
  } else if (exponent > 0) {
    text_append(out, "00000", (size_t)exponent);
  }
}

void emit_decimal(text *out, hlo_type type, double value) {
  if (signbit(value)) text_add_char(out, '-');
  if (value == 0) {
    text_add(out, signbit(value) ? "0.0" : "0"); /* XLA reads -0 as an integer, so as +0. */
    return;
  }
  /* The fewest digits would show an 8-bit 448 as 450, and 128 as 100. */
  if (type_table[type].bits <= 8) type = HLO_F64;
  value = fabs(value);
  decimal number;
  round_and_trim(&number, type, value, type == HLO_F64 ? 17 : type == HLO_F32 ? 9 : 5);
  uint64_t integer;
  int exponent;
  do {
    integer = number.integer;
    exponent = (int)number.exponent;
    if (number.count == 1) break;
    round_and_trim(&number, type, value, number.count - 1);
  } while (number.integer < integer && reads_back(&number, type, value));
  emit_digits(out, integer, exponent);
}
