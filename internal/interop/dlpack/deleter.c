#include <stdlib.h>

#include "../../host/foreign/forked.h"
#include "_cgo_export.h"

#define DEFINE_MANAGER(kind)                                      \
  static void delete_##kind(arrowdev_##kind##_tensor* self) {     \
    if (self != NULL && !inherited) {                             \
      arrowdev_go_tensor_deleted(self->context);                  \
    }                                                             \
    free(self);                                                   \
  }                                                               \
  void arrowdev_manage_##kind(uintptr_t tensor, uint64_t id) {    \
    ((arrowdev_##kind##_tensor*)tensor)->context = id;            \
    ((arrowdev_##kind##_tensor*)tensor)->deleter = delete_##kind; \
  }

DEFINE_MANAGER(plain)
DEFINE_MANAGER(versioned)
