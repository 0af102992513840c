#include "entry.h"

#include <stdarg.h>
#include <stdio.h>

const char* arrowdev_version_string(void) { return ARROWDEV_VERSION; }

int32_t arrowdev_refuse(arrowdev_error* error, int32_t status, const char* format, ...) {
  if (error != NULL) {
    error->status = status;
    error->reason = ARROWDEV_REASON_NONE;
    error->lane = -1;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
  }
  return status;
}
