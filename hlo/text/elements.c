#include "hlo/text/decimal.h"
#include "hlo/text/syntax.h"

#include <inttypes.h>
#include <math.h>

/* NaNs are handled as bits, because converting one can change its payload. */

static hlo_type bits_type(hlo_type type) {
  return type_of_kind(KIND_UNSIGNED, 8 * (int)type_size(type));
}

static uint64_t quiet_payload(const type_info *info) {
  return UINT64_C(1) << (info->mantissa_bits - 1);
}

static uint64_t scan_payload(scanner *in, const type_info *info) {
  const char *place = in->at;
  scan_expect_symbol(in, "(0x");
  uint64_t payload = 0;
  for (const char *digit; in->at < in->end && payload >> 56 == 0; in->at++) {
    static const char digits[] = "0123456789abcdef0123456789ABCDEF";
    if (!(digit = memchr(digits, *in->at, sizeof digits - 1))) break;
    payload = payload * 16 + (uint64_t)(digit - digits) % 16;
  }
  if (info->style != FLOAT_IEEE || !payload || payload >> info->mantissa_bits)
    scan_fail(in, place, "%s has no NaN with this payload", info->name);
  scan_expect(in, ')');
  return payload;
}

static void scan_nan(scanner *in, hlo_type type, bool is_negative, void *data, int64_t index) {
  const type_info *info = &type_table[type];
  uint64_t payload = scan_touches(in, '(') ? scan_payload(in, info) : 0;
  if (info->style != FLOAT_IEEE) {
    scalar_store(type, data, index, (scalar){.f = copysign(NAN, is_negative ? -1 : 1)});
    return;
  }
  uint64_t top = ((uint64_t)(is_negative + 1) << info->exponent_bits) - 1;
  uint64_t bits = top << info->mantissa_bits | (payload ? payload : quiet_payload(info));
  scalar_store(bits_type(type), data, index, (scalar){.u = bits});
}

static void emit_nan(text *out, hlo_type type, const void *data, int64_t index) {
  const type_info *info = &type_table[type];
  uint64_t bits = scalar_load(bits_type(type), data, index).u;
  bool has_sign = info->style == FLOAT_IEEE || info->style == FLOAT_FN;
  text_add(out, has_sign && bits >> (info->bits - 1) ? "-nan" : "nan");
  if (info->style != FLOAT_IEEE) return;
  uint64_t payload = bits & (2 * quiet_payload(info) - 1);
  if (payload != quiet_payload(info)) text_printf(out, "(0x%" PRIx64 ")", payload);
}

static void scan_not_finite(scanner *in, hlo_type type, void *data, int64_t index) {
  const char *place = in->at;
  float_style style = type_table[type].style;
  bool is_negative = scan_accept(in, '-');
  if (scan_accept_word(in, "nan")) {
    if (style == FLOAT_FINITE) scan_fail(in, place, "%s has no NaN", type_name(type));
    scan_nan(in, type, is_negative, data, index);
  } else if (scan_accept_word(in, "inf")) {
    if (style != FLOAT_IEEE) scan_fail(in, place, "%s has no infinity", type_name(type));
    scalar_store(type, data, index, (scalar){.f = is_negative ? -INFINITY : INFINITY});
  } else {
    scan_fail_expected(in, "a number");
  }
}

static _Noreturn void fail_range(scanner *in, const char *place, hlo_type type) {
  byte_string number = {place, (size_t)(in->at - place)};
  scan_fail(in, place, "%.*s is outside the range of %s", QUOTED(number), type_name(type));
}

static void scan_float(scanner *in, hlo_type type, void *data, int64_t index) {
  const char *place = scan_place(in);
  byte_string rest = {place, (size_t)(in->end - place)};
  double value, unrounded;
  in->at += parse_float(rest, type, &value);
  if (in->at == place) {
    scan_not_finite(in, type, data, index);
    return;
  }
  if (!isfinite(value)) fail_range(in, place, type);
  /* Such a type saturates, so overflow does not show in the rounded value. */
  if (type_table[type].style == FLOAT_FINITE && parse_float(rest, HLO_F64, &unrounded) &&
      fabs(unrounded) > type_highest(type).f)
    fail_range(in, place, type);
  scalar_store(type, data, index, (scalar){.f = value});
}

static void emit_float(text *out, hlo_type type, const void *data, int64_t index) {
  double value = scalar_load(type, data, index).f;
  if (isnan(value))
    emit_nan(out, type, data, index);
  else if (isinf(value))
    text_add(out, value < 0 ? "-inf" : "inf");
  else
    emit_decimal(out, type, value);
}

static void scan_whole_number(scanner *in, hlo_type type, void *data, int64_t index) {
  const char *place = scan_place(in);
  bool is_negative = scan_accept(in, '-');
  uint64_t magnitude = scan_digits(in);
  if (scan_touches(in, '.') || scan_touches(in, 'e'))
    scan_fail(in, place, "an element of %s must be an integer", type_name(type));
  int bits = type == HLO_PRED ? 1 : type_table[type].bits;
  uint64_t limit = UINT64_MAX >> (64 - bits);
  if (type_is(type, KIND_SIGNED))
    limit = limit / 2 + is_negative;
  else if (is_negative)
    limit = 0;
  if (magnitude > limit) fail_range(in, place, type);
  scalar_store(type, data, index, (scalar){.u = is_negative ? -magnitude : magnitude});
}

void scan_element(scanner *in, hlo_type type, void *data, int64_t index) {
  if (type_is(type, KIND_FLOAT)) {
    scan_float(in, type, data, index);
  } else if (type_is(type, KIND_COMPLEX)) {
    if (!scan_accept(in, '(')) scan_fail_expected(in, "a complex number, as in `(1, 0)`");
    scan_float(in, type_real_of(type), data, 2 * index);
    scan_expect(in, ',');
    scan_float(in, type_real_of(type), data, 2 * index + 1);
    scan_expect(in, ')');
  } else if (type == HLO_PRED && !is_decimal_digit(scan_peek(in))) {
    scalar_store(type, data, index, (scalar){.u = scan_bool(in)});
  } else {
    scan_whole_number(in, type, data, index);
  }
}

void print_element(text *out, hlo_type type, const void *data, int64_t index) {
  if (type_is(type, KIND_FLOAT)) {
    emit_float(out, type, data, index);
  } else if (type_is(type, KIND_COMPLEX)) {
    text_add_char(out, '(');
    emit_float(out, type_real_of(type), data, 2 * index);
    text_add(out, ", ");
    emit_float(out, type_real_of(type), data, 2 * index + 1);
    text_add_char(out, ')');
  } else if (type == HLO_PRED) {
    text_add(out, scalar_load(type, data, index).u ? "true" : "false");
  } else {
    scalar value = scalar_load(type, data, index);
    bool is_negative = type_is(type, KIND_SIGNED) && value.s < 0;
    if (is_negative) text_add_char(out, '-');
    emit_unsigned(out, is_negative ? -value.u : value.u);
  }
}
