#ifndef ARROWDEV_DRIVERLIB_PROCESS_H
#define ARROWDEV_DRIVERLIB_PROCESS_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

/* Driver calls in progress, plus ADDRV_EXITING once the process exits. */
extern int64_t addrv_calls;
#define ADDRV_EXITING (1LL << 40)

struct addrv_signals;

void* addrv_open(const char* path, char* why, size_t capacity);
struct addrv_signals* addrv_save_signals(void);
/* Frees saved. Call it on the thread that saved. */
void addrv_restore_signals(struct addrv_signals* saved);
void addrv_watch_exit(void);

#endif
