/* Keeps the elements at which a mask holds, 64 at a time. */
#include "interp/fast/kernels/simd/simd.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

/* With so few bits in a word, a step for each beats a vector for every few elements. */
enum { WORD = 64, FEW_BITS = 4 };

ALWAYS_INLINE u64 bits_of_word(const pred *mask) {
#if defined(__AVX512BW__)
  __m512i bytes = _mm512_loadu_si512(mask);
  return _mm512_test_epi8_mask(bytes, bytes);
#elif defined(__SSE2__)
  u64 clear = 0;
  UNROLLED for (int i = 0; i < WORD; i += 16) {
    __m128i bytes = _mm_loadu_si128((const void *)(mask + i));
    clear |= (u64)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) << i;
  }
  return ~clear;
#else
  const u64 low = UINT64_C(0x7f7f7f7f7f7f7f7f);
  u64 bits = 0;
  UNROLLED for (int i = 0; i < WORD; i += 8) {
    u64 bytes;
    memcpy(&bytes, mask + i, sizeof bytes);
    /* The product gathers each byte's top bit in the top byte. */
    bits |= ((((bytes & low) + low) | bytes) & ~low) * UINT64_C(0x0002040810204081) >> 56 << i;
  }
  return bits;
#endif
}

ALWAYS_INLINE u64 bits_of(const pred *mask, int64_t count) {
  if (count >= WORD) return bits_of_word(mask);
  pred padded[WORD] = {0};
  memcpy(padded, mask, (size_t)count);
  return bits_of_word(padded);
}

static int64_t count_true(const pred *mask, int64_t count) {
  int64_t total = 0;
  for (int64_t i = 0; i < count; i += WORD)
    total += __builtin_popcountll(bits_of(mask + i, count - i));
  return total;
}

#ifdef __AVX2__
/* For each byte, the places of its set bits, as a byte each. */
#define PLACE(m, b) ((u64)((m) >> (b)&1) * (b) << 8 * __builtin_popcount((m) & ((1u << (b)) - 1)))
#define PLACES(m)                                                                                  \
  (PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) | PLACE(m, 7))
#define PLACES_4(m) PLACES(m), PLACES((m) + 1), PLACES((m) + 2), PLACES((m) + 3)
#define PLACES_16(m) PLACES_4(m), PLACES_4((m) + 4), PLACES_4((m) + 8), PLACES_4((m) + 12)
#define PLACES_64(m) PLACES_16(m), PLACES_16((m) + 16), PLACES_16((m) + 32), PLACES_16((m) + 48)
static const u64 places[256] = {PLACES_64(0u), PLACES_64(64u), PLACES_64(128u), PLACES_64(192u)};

/* The places of the halves of the chosen elements. */
ALWAYS_INLINE __m128i places_of_halves(u32 bits) {
  __m128i order = _mm_loadl_epi64((const void *)&places[bits]);
  order = _mm_add_epi8(order, order);
  return _mm_unpacklo_epi8(order, _mm_add_epi8(order, _mm_set1_epi8(1)));
}

/* Writes lanes_of(size) elements: those of `in` that the bits choose, or without `in` their
 * positions, and then anything. */
ALWAYS_INLINE void keep_vector(void *out, const void *in, int64_t first, u32 bits, size_t size) {
  if (size == 1) {
    __m128i order = _mm_loadl_epi64((const void *)&places[bits]);
    _mm_storel_epi64(out, _mm_shuffle_epi8(_mm_loadl_epi64(in), order));
  } else if (size == 2) {
    _mm_storeu_si128(out, _mm_shuffle_epi8(_mm_loadu_si128(in), places_of_halves(bits)));
  } else {
#ifdef __AVX512F__
    const __m512i steps = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m512i all =
        in ? _mm512_loadu_si512(in) : _mm512_add_epi32(_mm512_set1_epi32((s32)first), steps);
    /* Some processors are very slow to compress straight into memory. */
    _mm512_storeu_si512(out, size == 4 ? _mm512_mask_compress_epi32(all, (u16)bits, all)
                                       : _mm512_mask_compress_epi64(all, (u8)bits, all));
#else
    __m256i order = _mm256_cvtepu8_epi32(size == 4 ? _mm_loadl_epi64((const void *)&places[bits])
                                                   : places_of_halves(bits));
    _mm256_storeu_si256(out, in ? _mm256_permutevar8x32_epi32(_mm256_loadu_si256(in), order)
                                : _mm256_add_epi32(order, _mm256_set1_epi32((s32)first)));
#endif
  }
}

ALWAYS_INLINE int lanes_of(size_t size) { return size < 4 ? 8 : VECTOR_BYTES / (int)size; }

/* Keeps a whole word's elements, if vectors suit them, and may write a vector past those. */
ALWAYS_INLINE bool keep_word(char *out, const char *in, int64_t first, u64 bits, size_t size) {
  if (size > 8) return false;
  UNROLLED for (int k = 0; k < WORD; k += lanes_of(size)) {
    u32 chosen = (u32)(bits >> k) & ((1u << lanes_of(size)) - 1);
    keep_vector(out, in ? element_at(in, first + k, size) : NULL, first + k, chosen, size);
    out += (size_t)__builtin_popcount(chosen) * size;
  }
  return true;
}
#else
#define keep_word(...) false
#endif

/* An element is one `piece`, or else two that overlap. Positions are kept if `in` is NULL. */
ALWAYS_INLINE void keep(const compaction *job, const char *in, size_t piece, bool is_one_piece) {
  const size_t size = is_one_piece ? piece : job->size;
  const pred *mask = job->mask;
  char *out = job->out;
  const char *end = element_at(out, job->kept, size);
  for (int64_t i = job->begin, last = job->end; i < last; i += WORD) {
    u64 bits = bits_of(mask + i, last - i);
    if (!bits) continue;
    int count = __builtin_popcountll(bits);
    char *next = out;
    out += (size_t)count * size;
    if (is_one_piece && count > FEW_BITS && last - i >= WORD && end - out >= VECTOR_BYTES &&
        keep_word(next, in, i, bits, size))
      continue;
    if (in && count == WORD) {
      memcpy(next, element_at(in, i, size), WORD * size);
      continue;
    }
    for (; bits; bits &= bits - 1, next += size) {
      s32 position = (s32)i + __builtin_ctzll(bits);
      const char *from = in ? element_at(in, position, size) : (const char *)&position;
      memcpy(next, from, piece);
      if (!is_one_piece) memcpy(next + size - piece, from + size - piece, piece);
    }
  }
}

static void compact(const compaction *job) {
  const char *in = job->values;
  size_t size = job->size;
  if (!in)
    keep(job, NULL, sizeof(s32), true);
  else if (size == 1)
    keep(job, in, 1, true);
  else if (size == 2)
    keep(job, in, 2, true);
  else if (size == 4)
    keep(job, in, 4, true);
  else if (size == 8)
    keep(job, in, 8, true);
  else if (size < 4)
    keep(job, in, 2, false);
  else if (size < 8)
    keep(job, in, 4, false);
  else if (size < 16)
    keep(job, in, 8, false);
  else
    keep(job, in, 16, false);
}

const compaction_kernels PER_ISA(compaction_kernels) = {count_true, compact};
