/* A pass of Stockham's transform on complex numbers whose parts are V: a T, or lanes of them. */
#define TYPED(name) JOIN(name, V)
#define NUMBER TYPED(number)

typedef struct NUMBER {
  V re, im;
} NUMBER;

ALWAYS_INLINE NUMBER TYPED(turned)(NUMBER z, const T *root) {
  return (NUMBER){z.re * root[0] - z.im * root[1], z.re * root[1] + z.im * root[0]};
}

ALWAYS_INLINE NUMBER TYPED(sum)(NUMBER a, NUMBER b) { return (NUMBER){a.re + b.re, a.im + b.im}; }
ALWAYS_INLINE NUMBER TYPED(difference)(NUMBER a, NUMBER b) {
  return (NUMBER){a.re - b.re, a.im - b.im};
}

/* Transforms the inputs, which lie `gap` apart. `roots` has the radix's own, `step` apart. */
ALWAYS_INLINE void TYPED(butterfly)(int radix, NUMBER *out, const NUMBER *in, int64_t gap,
                                    const T *roots, int64_t step) {
  if (radix == 2) {
    out[0] = TYPED(sum)(in[0], in[gap]), out[1] = TYPED(difference)(in[0], in[gap]);
  } else if (radix == 4) {
    NUMBER even = TYPED(sum)(in[0], in[2 * gap]), even_back = TYPED(difference)(in[0], in[2 * gap]);
    NUMBER odd = TYPED(sum)(in[gap], in[3 * gap]),
           odd_back = TYPED(difference)(in[gap], in[3 * gap]);
    NUMBER quarter = {-roots[step + 1] * odd_back.im, roots[step + 1] * odd_back.re};
    out[0] = TYPED(sum)(even, odd), out[2] = TYPED(difference)(even, odd);
    out[1] = TYPED(sum)(even_back, quarter), out[3] = TYPED(difference)(even_back, quarter);
  } else { /* An odd radix: inputs j and radix - j have conjugate roots, and so have the outputs. */
    out[0] = in[0];
    for (int k = 1; 2 * k < radix; k++) {
      NUMBER cosines = in[0], sines = {0};
      for (int j = 1, power = k; 2 * j < radix; j++, power += power + k < radix ? k : k - radix) {
        NUMBER both = TYPED(sum)(in[j * gap], in[(radix - j) * gap]);
        NUMBER apart = TYPED(difference)(in[j * gap], in[(radix - j) * gap]);
        const T *root = roots + power * step;
        if (k == 1) out[0] = TYPED(sum)(out[0], both);
        cosines.re += root[0] * both.re, cosines.im += root[0] * both.im;
        sines.re -= root[1] * apart.im, sines.im += root[1] * apart.re;
      }
      out[k] = TYPED(sum)(cosines, sines), out[radix - k] = TYPED(difference)(cosines, sines);
    }
  }
}

ALWAYS_INLINE void TYPED(pass_of)(int radix, NUMBER *restrict to, const NUMBER *from,
                                  const T *roots, int64_t length, int64_t done, int64_t begin,
                                  int64_t end) {
  int64_t gap = length / radix;
  for (int64_t q = begin ? begin % done : 0, first = begin - q; first < end; first += done, q = 0)
    for (int64_t stop = lesser(done, end - first); q < stop; q++) {
      NUMBER out[LARGEST_RADIX], *target = to + radix * first + q;
      TYPED(butterfly)(radix, out, from + first + q, gap, roots, 2 * gap);
      target[0] = out[0];
      for (int k = 1; k < radix; k++)
        target[k * done] = first ? TYPED(turned)(out[k], roots + 2 * k * first) : out[k];
    }
}

static void TYPED(pass)(void *to, const void *from, const void *roots, int64_t length, int64_t done,
                        int radix, int64_t begin, int64_t end) {
  switch (radix) {
  case 2: TYPED(pass_of)(2, to, from, roots, length, done, begin, end); break;
  case 3: TYPED(pass_of)(3, to, from, roots, length, done, begin, end); break;
  case 4: TYPED(pass_of)(4, to, from, roots, length, done, begin, end); break;
  case 5: TYPED(pass_of)(5, to, from, roots, length, done, begin, end); break;
  default: TYPED(pass_of)(radix, to, from, roots, length, done, begin, end);
  }
}

#ifdef LANES
#define SHUFFLED(which, a, b) __builtin_shufflevector(a, b, JOIN(which, LANES))

ALWAYS_INLINE void TYPED(turn_square)(T *to, int64_t to_stride, const T *from,
                                      int64_t from_stride) {
  V rows[LANES], next[LANES];
  UNROLLED for (int i = 0; i < LANES; i++) rows[i] = *(const V *)(from + i * from_stride);
  UNROLLED for (int round = 0; round < __builtin_ctz(LANES); round++) {
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
      next[2 * i] = SHUFFLED(LOW_HALVES, rows[i], rows[i + LANES / 2]);
      next[2 * i + 1] = SHUFFLED(HIGH_HALVES, rows[i], rows[i + LANES / 2]);
    }
    UNROLLED for (int i = 0; i < LANES; i++) rows[i] = next[i];
  }
  UNROLLED for (int i = 0; i < LANES; i++) * (V *)(to + i * to_stride) = rows[i];
}

static void TYPED(turn)(void *numbers, int64_t pitch, void *lines, int64_t stride, int64_t count,
                        bool stores) {
  for (int64_t i = 0; i < count * LANES; i += LANES)
    if (stores)
      TYPED(turn_square)((T *)lines + i, stride, (T *)numbers + i * pitch, pitch);
    else
      TYPED(turn_square)((T *)numbers + i * pitch, pitch, (T *)lines + i, stride);
}

static void TYPED(weave)(void *numbers, void *lines, int64_t stride, int64_t count, bool stores) {
  for (int64_t i = 0; i < count; i++) {
    NUMBER *z = (NUMBER *)numbers + i;
    V *pair = (V *)((T *)lines + i * stride);
    V a = stores ? z->re : pair[0], b = stores ? z->im : pair[1];
    if (stores)
      pair[0] = SHUFFLED(LOW_HALVES, a, b), pair[1] = SHUFFLED(HIGH_HALVES, a, b);
    else
      z->re = SHUFFLED(EVEN_LANES, a, b), z->im = SHUFFLED(ODD_LANES, a, b);
  }
}

/* The first factors are all 1, which must not turn an infinity into a NaN. */
static void TYPED(twist)(void *numbers, const void *factors, const void *roots, int64_t count) {
  for (int64_t i = 1; i < count; i++) {
    NUMBER *at = (NUMBER *)numbers + i, z = *at;
    NUMBER by = TYPED(turned)(((const NUMBER *)factors)[i], (const T *)roots + 2 * i);
    at->re = z.re * by.re - z.im * by.im;
    at->im = z.re * by.im + z.im * by.re;
  }
}
#endif

#undef LANES
#undef T
#undef V
