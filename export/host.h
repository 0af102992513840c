// What only C can do in the host's process.

#ifndef ARROWDEV_HOST_H
#define ARROWDEV_HOST_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Open and close a descriptor that a forked child does not keep. Opening returns -errno on failure.
int arrowdev_open_private(const char* path, int flags);
int arrowdev_open_private_socket(void);
int arrowdev_duplicate_private(int descriptor);
void arrowdev_close_private(int descriptor);

// Returns a number that no other instance of the library in this process has or will have.
unsigned arrowdev_instance_number(void);

// Starts a thread that takes no asynchronous signal. Returns as pthread_create does.
int arrowdev_start_thread(pthread_t* thread, void* (*body)(void*), void* argument);

// Gives the lowest and highest address of this thread's own stack, or zeros. Linux only.
void arrowdev_stack_bounds(uintptr_t bounds[2]);

// Returns what a Go runtime needs to start and the process's limits do not allow, or NULL. Linux only.
const char* arrowdev_find_shortage(void);

// Has exit end the writers that are open then.
void arrowdev_watch_exit(void);

// Has exit write the trace.
void arrowdev_watch_trace(void);

// Has fork keep the units that are held then unchanged for the child. Linux only.
void arrowdev_watch_forks(void);

#endif
