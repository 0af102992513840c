// Descriptors that a forked child closes. Most hold locks, and would make its dead parent look alive.

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fork.h"
#include "host.h"

// Held across fork, so that a child never sees a descriptor that is open but not listed.
static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;
static int* descriptors;
static size_t count, room;

static int open_socket(void) {
#ifdef __linux__
  return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
#else
  errno = ENOTSUP;
  return -1;
#endif
}

enum source { FROM_PATH, NEW_SOCKET, DUPLICATE };

// number is a path's flags, or the descriptor to duplicate.
static int open_listed(enum source source, const char* path, int number) {
  pthread_mutex_lock(&listing);
  int* grown = count < room ? descriptors : realloc(descriptors, (2 * room + 8) * sizeof *grown);
  int result = -ENOMEM;
  if (grown != NULL) {
    if (count == room) room = 2 * room + 8;
    descriptors = grown;
    result = source == FROM_PATH    ? open(path, number | O_CLOEXEC, 0600)
             : source == NEW_SOCKET ? open_socket()
                                    : fcntl(number, F_DUPFD_CLOEXEC, 0);
    if (result >= 0) {
      descriptors[count++] = result;
    } else {
      result = -errno;
    }
  }
  pthread_mutex_unlock(&listing);
  return result;
}

int arrowdev_open_private(const char* path, int flags) { return open_listed(FROM_PATH, path, flags); }

int arrowdev_open_private_socket(void) { return open_listed(NEW_SOCKET, NULL, 0); }

int arrowdev_duplicate_private(int descriptor) { return open_listed(DUPLICATE, NULL, descriptor); }

void arrowdev_close_private(int descriptor) {
  pthread_mutex_lock(&listing);
  for (size_t i = 0; i < count; i++) {
    if (descriptors[i] == descriptor) {
      descriptors[i] = descriptors[--count];
      break;
    }
  }
  close(descriptor);
  pthread_mutex_unlock(&listing);
}

void arrowdev_lock_descriptors(void) { pthread_mutex_lock(&listing); }

void arrowdev_unlock_descriptors(void) { pthread_mutex_unlock(&listing); }

void arrowdev_close_descriptors(void) {
  while (count > 0) close(descriptors[--count]);
  pthread_mutex_unlock(&listing);
}
