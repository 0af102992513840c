#ifndef ARROWDEV_CHECK_HANDLER_H
#define ARROWDEV_CHECK_HANDLER_H

#include <stdint.h>

// Gives an asynchronous handler that reports to an id. It stays readable after its release.
uintptr_t arrowdev_check_handler(uint64_t id);

int arrowdev_check_start(uintptr_t start, uintptr_t context, uintptr_t handler);

// Asks a producer for one more task.
void arrowdev_check_request(uintptr_t producer);
// Reports whether this thread is inside that call.
int arrowdev_check_is_requesting(void);

#endif
