// A process that has an arena, and no role in it yet, says in the arena's header how it exits. That
// is done here, since a forked child may never start a Go runtime. See arena/candidate.go.

#ifndef ARROWDEV_CANDIDATES_H
#define ARROWDEV_CANDIDATES_H

#include <stdbool.h>
#include <stdint.h>

// The list of slots. A forked child's copy of the library shares the original's.
struct arrowdev_candidate;
extern struct arrowdev_candidate** arrowdev_candidates __attribute__((visibility("hidden")));

// These take the fields of Go's arena.CandidateSlot. A value with no process gets this one's.
void arrowdev_record_exit(uintptr_t word, uintptr_t note, uint64_t value);
// Reports false if the exit is being recorded already, so that the slot must stay mapped.
bool arrowdev_forget_exit(uintptr_t word);

// For a forked child, before it records slots of its own.
void arrowdev_forget_parents_candidates(void);

// Writes the outcome to this process's slots. failure may be NULL.
void arrowdev_mark_candidates(int status, const char* failure);

#endif
