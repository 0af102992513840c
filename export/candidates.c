#include "candidates.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// These are from Go's format.Candidate and format.Header.
enum { OUTCOME_SHIFT = 34, SERIAL_SHIFT = 36, LEFT = 1, FAILED = 2, NOTE_SIZE = 504 };

// An exit can come from a signal handler, so the list has no lock, and its nodes are reused but never freed.
struct arrowdev_candidate {
  struct arrowdev_candidate* next;
  // FREE, BUSY, or the process whose slot it holds.
  pid_t owner;
  uint64_t *word, *note, value;
};

enum { FREE = 0, BUSY = -1 };

static struct arrowdev_candidate* first;
struct arrowdev_candidate** arrowdev_candidates = &first;

#define LOAD(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define SWAP_IF(pointer, expected, value) __sync_bool_compare_and_swap(pointer, expected, value)

static struct arrowdev_candidate* take_node(void) {
  struct arrowdev_candidate* node = LOAD(arrowdev_candidates);
  while (node != NULL && !SWAP_IF(&node->owner, FREE, BUSY)) node = node->next;
  if (node != NULL || (node = malloc(sizeof *node)) == NULL) return node;
  node->owner = BUSY;
  do {
    node->next = LOAD(arrowdev_candidates);
  } while (!SWAP_IF(arrowdev_candidates, node->next, node));
  return node;
}

void arrowdev_record_exit(uintptr_t word, uintptr_t note, uint64_t value) {
  uint64_t own = value | (uint32_t)getpid();
  struct arrowdev_candidate* node = SWAP_IF((uint64_t*)word, value, own) ? take_node() : NULL;
  if (node == NULL) return;
  __atomic_store_n(&node->word, (uint64_t*)word, __ATOMIC_RELAXED);
  node->note = (uint64_t*)note;
  node->value = own;
  // Release (node).
  __atomic_store_n(&node->owner, getpid(), __ATOMIC_RELEASE);
}

bool arrowdev_forget_exit(uintptr_t word) {
  pid_t self = getpid();
  bool marking = false;
  for (struct arrowdev_candidate* node = LOAD(arrowdev_candidates); node != NULL; node = node->next) {
    // Acquire (node). The owner is read first: a node keeps its last word while it is free, and until its taker has set it.
    pid_t owner = LOAD(&node->owner);
    if (LOAD(&node->word) != (uint64_t*)word) continue;
    if (owner == self && SWAP_IF(&node->owner, self, FREE)) return true;
    marking |= LOAD(&node->owner) == BUSY;
  }
  return !marking;
}

void arrowdev_forget_parents_candidates(void) {
  // Every instance of the library calls this, and only the first has a list of its own.
  for (struct arrowdev_candidate* node = first; node != NULL; node = node->next) node->owner = FREE;
}

// The note has room for the end of one failure, and the first keeps it.
static void write_note(const struct arrowdev_candidate* node, const char* failure) {
  if (!SWAP_IF(node->note, 0, node->value >> SERIAL_SHIFT)) return;
  size_t size = strlen(failure) + 1, kept = size < NOTE_SIZE ? size : NOTE_SIZE;
  memcpy(node->note + 1, failure + size - kept, kept);
}

void arrowdev_mark_candidates(int status, const char* failure) {
  pid_t self = getpid();
  for (struct arrowdev_candidate* node = LOAD(arrowdev_candidates); node != NULL; node = node->next) {
    if (!SWAP_IF(&node->owner, self, BUSY)) continue;
    // Closing the arena has marked the slot as left, and taking a role has freed it.
    uint64_t seen = LOAD(node->word), left = node->value | (uint64_t)LEFT << OUTCOME_SHIFT;
    if (seen != node->value && seen != left) continue;
    if (status != 0 && failure != NULL) write_note(node, failure);
    // Release (outcome): the swap is a full barrier, and publishes the note.
    SWAP_IF(node->word, seen, status == 0 ? left : node->value | (uint64_t)FAILED << OUTCOME_SHIFT);
  }
}
