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

/* Each keep_vector writes a whole vector: the elements of `in` that the low bits choose, or without
 * `in` their positions, and then anything. */
#if defined(__AVX512BW__)
#define HAS_VECTORS true

ALWAYS_INLINE void keep_vector(void *out, const void *in, int64_t first, u32 bits, size_t size) {
  __m512i lanes = in ? _mm512_loadu_si512(in)
                     : _mm512_add_epi32(
                           _mm512_set1_epi32((s32)first),
                           _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  /* Some processors are very slow to compress straight into memory. */
  _mm512_storeu_si512(out, size == 4 ? _mm512_mask_compress_epi32(lanes, (u16)bits, lanes)
                                     : _mm512_mask_compress_epi64(lanes, (u8)bits, lanes));
}
#elif defined(__AVX2__)
#define HAS_VECTORS true

/* For each byte, the places of its set bits, as a nibble each. */
#define PLACE(m, b) (((m) >> (b)&1u) * (b) << 4 * __builtin_popcount((m) & ((1u << (b)) - 1)))
#define PLACES(m)                                                                                  \
  (PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) | PLACE(m, 7))
#define PLACES_4(m) PLACES(m), PLACES((m) + 1), PLACES((m) + 2), PLACES((m) + 3)
#define PLACES_16(m) PLACES_4(m), PLACES_4((m) + 4), PLACES_4((m) + 8), PLACES_4((m) + 12)
#define PLACES_64(m) PLACES_16(m), PLACES_16((m) + 16), PLACES_16((m) + 32), PLACES_16((m) + 48)
static const u32 places[256] = {PLACES_64(0u), PLACES_64(64u), PLACES_64(128u), PLACES_64(192u)};
static const u8 doubled_bits[16] = {0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
                                    0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff};

ALWAYS_INLINE void keep_vector(void *out, const void *in, int64_t first, u32 bits, size_t size) {
  __m256i order =
      _mm256_srlv_epi32(_mm256_set1_epi32((s32)places[size == 4 ? bits : doubled_bits[bits]]),
                        _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
  _mm256_storeu_si256(out, in ? _mm256_permutevar8x32_epi32(_mm256_loadu_si256(in), order)
                              : _mm256_add_epi32(_mm256_and_si256(order, _mm256_set1_epi32(7)),
                                                 _mm256_set1_epi32((s32)first)));
}
#else
#define HAS_VECTORS false
#define keep_vector(...) (void)0
#endif

ALWAYS_INLINE void keep(const compaction *job, size_t size, bool of_positions) {
  const int lanes = VECTOR_BYTES / (int)size;
  const char *in = job->values;
  const pred *mask = job->mask;
  char *out = job->out;
  const char *end = element_at(out, job->kept, size);
  for (int64_t i = job->begin, last = job->end; i < last; i += WORD) {
    u64 bits = bits_of(mask + i, last - i);
    int count = __builtin_popcountll(bits);
    if (HAS_VECTORS && (size == 4 || size == 8) && count > FEW_BITS && last - i >= WORD &&
        end - out >= count * (int)size + VECTOR_BYTES) {
      UNROLLED for (int k = 0; k < WORD; k += lanes) {
        u32 chosen = (u32)(bits >> k) & ((1u << lanes % 32) - 1);
        keep_vector(out, of_positions ? NULL : element_at(in, i + k, size), i + k, chosen, size);
        out += (size_t)__builtin_popcount(chosen) * size;
      }
      continue;
    }
    for (; bits; bits &= bits - 1, out += size) {
      s32 position = (s32)i + __builtin_ctzll(bits);
      copy_element(out, of_positions ? (char *)&position : element_at(in, position, size), size);
    }
  }
}

static void compact(const compaction *job) {
  if (!job->values) {
    keep(job, sizeof(s32), true);
    return;
  }
  switch (job->size) {
  case 1: keep(job, 1, false); break;
  case 2: keep(job, 2, false); break;
  case 4: keep(job, 4, false); break;
  case 8: keep(job, 8, false); break;
  default: keep(job, 16, false);
  }
}

const compaction_kernels PER_ISA(compaction_kernels) = {count_true, compact};
