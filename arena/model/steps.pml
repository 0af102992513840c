/*
 * Growth: a lane's manager backs, uses and punches steps, and is killed and replaced at any
 * point, while a reader pins the steps of its units. A step here is one granule with room for
 * one unit; lane.pml has the hand-over itself.
 *
 * No unit may lie in a hole, no registration may be stale, and no page may be left at the end.
 */

#define GRANULES 2
#define UNITS 3
#define STEPS 3
#define UNUSABLE 255

/* Shared memory. */
byte number[GRANULES], made, trims;
bit live[GRANULES];
byte committed;

/* The kernel. A granule's pages are zero for a hole, and otherwise differ from all before. */
byte pages[GRANULES], pages_made;
bit kill_manager;

inline back(g) { d_step { pages_made++; pages[g] = pages_made } }

inline punch(g) {
#ifdef MUTANT_TRIM_COUNTED_BEFORE_MARK
  trims++;
  number[g] = UNUSABLE;
#else
#ifndef MUTANT_PUNCH_WITHOUT_MARK
  number[g] = UNUSABLE;
#endif
#ifndef MUTANT_TRIM_NOT_COUNTED
  trims++;
#endif
#endif
  pages[g] = 0;
  number[g] = 0;
  usable[g] = 0
}

#ifdef MUTANT_TRIM_UNDER_A_VIEW
#define IDLE(g) usable[g]
#else
#define IDLE(g) (usable[g] && !live[g])
#endif

active proctype manager() {
  bit usable[GRANULES];
  byte g;

start:
  skip;
  {
    for (g : 0 .. GRANULES - 1) {
      if
#ifndef MUTANT_HALF_DONE_STEP_KEPT
      :: number[g] == UNUSABLE -> punch(g)
#endif
      :: else -> usable[g] = number[g] != 0 && number[g] != UNUSABLE
      fi
    };
    do
    :: atomic { committed < UNITS && pages_made < STEPS; if :: !usable[0] -> g = 0 :: usable[0] && !usable[1] -> g = 1 :: else -> goto again fi };
#ifdef MUTANT_NUMBERED_BEFORE_BACKED
       d_step { made++; number[g] = made };
       back(g);
#else
#ifndef MUTANT_BACKED_WITHOUT_MARK
       number[g] = UNUSABLE;
#endif
       back(g);
       d_step { made++; number[g] = made };
#endif
       usable[g] = 1
    :: atomic { committed < UNITS; if :: usable[0] && !live[0] -> g = 0 :: usable[1] && !live[1] -> g = 1 :: else -> goto again fi };
       assert(pages[g] != 0);
       d_step { live[g] = 1; committed++ }
    :: atomic { if :: IDLE(0) -> g = 0 :: IDLE(1) -> g = 1 fi };
       punch(g)
    :: d_step { !usable[0] && !usable[1] && !kill_manager; assert(pages[0] == 0 && pages[1] == 0) };
again: skip
    od
  } unless {
    d_step { kill_manager; kill_manager = 0; usable[0] = 0; usable[1] = 0 };
    goto start
  }
}

/* This is StepOf's check, which also runs in the background. */
inline forget_ended_steps() {
  if
  :: trims != seen_trims ->
     seen_trims = trims;
     for (i : 0 .. GRANULES - 1) {
       if
       :: number[i] != pinned_number[i] -> d_step { pinned_number[i] = 0; pinned_pages[i] = 0 }
       :: else
       fi
     }
  :: else
  fi
}

active proctype reader() {
  byte pinned_number[GRANULES], pinned_pages[GRANULES], seen_trims, g, i;
end:
  do
  :: trims != seen_trims -> forget_ended_steps()
  :: atomic { if :: live[0] -> g = 0 :: live[1] -> g = 1 fi };
     forget_ended_steps();
     if
     :: pinned_number[g] == 0 -> pinned_number[g] = number[g]; pinned_pages[g] = pages[g]
     :: else
     fi;
     assert(pages[g] != 0 && pinned_pages[g] == pages[g]);
     live[g] = 0
  od
}

active proctype killer() {
  byte kills;
end:
  do
  :: d_step { kills < 2 && !kill_manager; kills++; kill_manager = 1 }
  od
}
