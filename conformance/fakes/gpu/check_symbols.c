// Looks up every function that the CUDA backend binds in the library that is given.
#include <dlfcn.h>
#include <stdio.h>

#include "cuda_api.h"

#define SYMBOL(name, suffix, parameters) #name suffix,
static const char* const symbols[] = {CUDA_FUNCTIONS(SYMBOL) CUDA_OPTIONAL_FUNCTIONS(SYMBOL)};

int main(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  size_t count = sizeof symbols / sizeof *symbols, found = 0;
  while (library != NULL && found < count && dlsym(library, symbols[found]) != NULL) found++;
  if (found < count) {
    fprintf(stderr, "%s\n", argc == 2 ? dlerror() : "usage: check_symbols LIBRARY");
    return 1;
  }
  printf("%s has all %zu functions\n", argv[1], count);
  return 0;
}
