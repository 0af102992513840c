#include "kernels.h"

#include <string.h>

void arrowdev_copy_cached(uintptr_t to, uintptr_t from, size_t size) {
  memcpy((void*)to, (const void*)from, size);
}

#if defined(__x86_64__) && defined(__linux__)
#include <immintrin.h>

enum { LINE = 64, STRIDE = 2 * LINE };

__attribute__((target("avx2"))) static void stream_avx2(char* to, const char* from, size_t size) {
  size_t done = -(uintptr_t)to % LINE;
  if (done > size) done = size;
  memcpy(to, from, done);
  for (; size - done >= STRIDE; done += STRIDE) {
    const __m256i* in = (const __m256i*)(from + done);
    __m256i* out = (__m256i*)(to + done);
    __m256i a = _mm256_loadu_si256(in), b = _mm256_loadu_si256(in + 1);
    __m256i c = _mm256_loadu_si256(in + 2), d = _mm256_loadu_si256(in + 3);
    _mm256_stream_si256(out, a);
    _mm256_stream_si256(out + 1, b);
    _mm256_stream_si256(out + 2, c);
    _mm256_stream_si256(out + 3, d);
  }
  // Streaming stores are not ordered before the store that commits them.
  _mm_sfence();
  memcpy(to + done, from + done, size - done);
}
#endif

void arrowdev_copy_streaming(uintptr_t to, uintptr_t from, size_t size) {
#if defined(__x86_64__) && defined(__linux__)
  if (__builtin_cpu_supports("avx2")) {
    stream_avx2((char*)to, (const char*)from, size);
    return;
  }
#endif
  arrowdev_copy_cached(to, from, size);
}
