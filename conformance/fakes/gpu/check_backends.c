// Compares a backend's declarations with the vendor's header, which
// check-headers.sh includes first. Most differences fail to compile.
#include <stdio.h>
#include <string.h>

#include "driver.h"

#define CHECK_CONSTANT(name, value) _Static_assert((int)name == value, #name);
#define CHECK_TYPE(name, result, parameters) \
  _Static_assert(__builtin_types_compatible_p(__typeof__(&name), result(*) parameters), #name);

#ifdef CUDA_VERSION
#include "cuda_api.h"

#define CHECK_CODE(name, value, cuda, hip) CHECK_CONSTANT(cuda, value)
#define CHECK_FUNCTION(name, suffix, parameters) CHECK_TYPE(name, unsigned, parameters)
GPU_SHARED_CODES(CHECK_CODE)
CUDA_CONSTANTS(CHECK_CONSTANT)
CUDA_FATAL_ERRORS(CHECK_CONSTANT)
CUDA_FUNCTIONS(CHECK_FUNCTION)
CUDA_OPTIONAL_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_SYMBOL(name, suffix, parameters) failures += differ(#name suffix, EXPANDED(name));
#define CHECK_SYMBOLS CUDA_FUNCTIONS(CHECK_SYMBOL) CUDA_OPTIONAL_FUNCTIONS(CHECK_SYMBOL)
#define PER_THREAD_STREAM CU_STREAM_PER_THREAD
#else
#include "hip_api.h"

#define CHECK_CODE(name, value, cuda, hip) CHECK_CONSTANT(hip, value)
#define CHECK_MEMBER(member) \
  _Static_assert(offsetof(struct hip_attributes, member) == offsetof(hipPointerAttribute_t, member), #member);
GPU_SHARED_CODES(CHECK_CODE)
HIP_CONSTANTS(CHECK_CONSTANT)
HIP_FATAL_ERRORS(CHECK_CONSTANT)
HIP_FUNCTIONS(CHECK_TYPE)
CHECK_MEMBER(type)
CHECK_MEMBER(device)
CHECK_MEMBER(isManaged)
_Static_assert(sizeof(struct hip_attributes) == sizeof(hipPointerAttribute_t), "size");

#define CHECK_SYMBOL(name, result, parameters) failures += differ(#name, EXPANDED(name));
#define CHECK_SYMBOLS HIP_FUNCTIONS(CHECK_SYMBOL)
#define PER_THREAD_STREAM hipStreamPerThread
#endif

// The headers rename functions with macros.
#define QUOTED(name) #name
#define EXPANDED(name) QUOTED(name)

static int differ(const char* ours, const char* theirs) {
  if (strcmp(ours, theirs) == 0) return 0;
  fprintf(stderr, "the backend loads %s, but the header calls %s\n", ours, theirs);
  return 1;
}

int main(void) {
  int failures = 0;
  CHECK_SYMBOLS
  if ((uintptr_t)PER_THREAD_STREAM != GPU_LAST_DEFAULT_STREAM) {
    fprintf(stderr, "the per-thread stream has another handle\n");
    failures++;
  }
  return failures != 0;
}
