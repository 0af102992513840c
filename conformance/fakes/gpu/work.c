// The thread that runs every stream's work, late and in order.
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "machine.h"

struct stream* all_streams;

static int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool point_reached(struct point point) {
  for (const struct stream* stream = all_streams; stream != NULL; stream = stream->next) {
    bool counts = stream == point.stream || stream->context == point.context;
    if (counts && stream->first != NULL && stream->first->serial <= point.serial) return false;
  }
  return true;
}

void point_wait(struct point point) {
  while (!point_reached(point)) pthread_cond_wait(&machine.changed, &machine.lock);
}

// Of the work that may run, the newest goes first: that is the order most
// likely to show a missing wait. Work that is not yet due goes by its time.
static struct stream* next_stream(int64_t now) {
  struct stream* chosen = NULL;
  for (struct stream* stream = all_streams; stream != NULL; stream = stream->next) {
    const struct work* work = stream->first;
    if (work == NULL || stream->stalled || device_of(stream->context)->stalled) continue;
    if (work->kind == WORK_WAIT && !point_reached(work->after)) continue;
    if (chosen == NULL ||
        (work->due_ns <= now && chosen->first->due_ns <= now ? work->serial > chosen->first->serial
                                                             : work->due_ns < chosen->first->due_ns)) {
      chosen = stream;
    }
  }
  return chosen;
}

void work_settle(void) {
  while (next_stream(0) != NULL) pthread_cond_wait(&machine.changed, &machine.lock);
}

struct operand operand_at(uintptr_t address) {
  const struct region* region = region_at(address);
  return (struct operand){address, region != NULL ? region->id : 0};
}

static char* resolve(struct operand operand, size_t size) {
  if (operand.region_id == 0) return (char*)operand.address;
  char* bytes = region_bytes(operand.address, size);
  if (bytes != NULL && region_at(operand.address)->id == operand.region_id) return bytes;
  misuse(OK, "%#" PRIxPTR " was freed or unpinned while work on it was pending", operand.address);
  return NULL;
}

static void run(const struct work* work) {
  if (work->kind != WORK_COPY && work->kind != WORK_FILL) return;
  char* to = resolve(work->to, work->size);
  if (to == NULL) return;
  if (work->kind == WORK_FILL) {
    memset(to, work->byte, work->size);
    return;
  }
  const char* from = resolve(work->from, work->size);
  if (from != NULL) memmove(to, from, work->size);
}

static void retire_first(struct stream* stream) {
  struct work* work = stream->first;
  stream->first = work->next;
  free(work->staged);
  free(work);
  machine.counters[FAKEGPU_PENDING_WORK]--;
  pthread_cond_broadcast(&machine.changed);
}

void work_drop(struct stream* stream) {
  while (stream->first != NULL) retire_first(stream);
}

static void* run_streams(void* unused) {
  lock();
  for (;;) {
    int64_t now = now_ns();
    struct stream* stream = next_stream(now);
    if (stream == NULL) {
      pthread_cond_wait(&machine.changed, &machine.lock);
    } else if (stream->first->due_ns > now) {
      int64_t early_us = (stream->first->due_ns - now) / 1000;
      unlock();
      usleep((useconds_t)(early_us < 1000 ? early_us + 1 : 1000));
      lock();
    } else {
      run(stream->first);
      retire_first(stream);
    }
  }
  return unused;
}

// The thread takes none of the host's signals.
static void start_thread(void) {
  static pid_t started_in;
  if (started_in == getpid()) return;
  started_in = getpid();
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_streams, NULL) != 0) abort();
  pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

struct point work_enqueue(struct stream* stream, struct work value) {
  start_thread();
  struct work* work = zeroed(sizeof *work);
  *work = value;
  work->serial = ++machine.serial;
  work->due_ns = now_ns() + machine.latency_ns;
  *(stream->first == NULL ? &stream->first : &stream->last->next) = work;
  stream->last = work;
  machine.counters[FAKEGPU_PENDING_WORK]++;
  pthread_cond_broadcast(&machine.changed);
  return (struct point){.stream = stream, .serial = work->serial};
}
