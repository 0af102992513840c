/*
 * Two forked children and one vacant lane. A child may declare itself, attach and claim the lane. It may end
 * by recording its outcome, in silence with status 0, or by being killed. The program waits for it at any
 * time, which takes its status from /proc. The kernel may or may not keep that for the parent's pidfd.
 *
 * The reader must end the lane only if a child has ended badly and no other could still claim it. It must
 * end the lane if the kernel or the child has told of such an end.
 * Defining a MUTANT_ name removes or moves one step; check.sh expects Spin to catch each.
 */

#define CHILDREN 2
#define SLOTS 4
/* The serials of a child's registrations, from its fork and from its attach. An empty slot has 0. */
#define FORKED(child) (child + 1)
#define ATTACHED(child) (child + 1 + CHILDREN)
#define CHILD_OF(serial) ((serial - 1) % CHILDREN)
/* The children start in the last slots, so an attach moves one to where the reader has looked already. */
#define FIRST_SLOT(child) (SLOTS - CHILDREN + child)

mtype = { Undecided, Left, Failed, Vanished, running, zombie, reaped };

/* Shared memory. A slot's three fields are one word. */
byte serial[SLOTS];
mtype outcome[SLOTS] = Undecided;
bit presumed_dead[SLOTS];
bit vacant = 1;

/* The kernel. A child's locks go as it stops running. */
mtype state[CHILDREN] = running;
bit ended_badly[CHILDREN], has_pidfd;

/* For the assertions: a bad end of this child cannot go unnoticed. */
bit is_known[CHILDREN];

inline set_slot(slot, value) { atomic { serial[slot] = value; outcome[slot] = Undecided; presumed_dead[slot] = 0 } }

inline may_be_killed() {
  if
  :: atomic { ended_badly[me] = 1; state[me] = zombie; goto gone }
  :: skip
  fi
}

proctype child(byte me) {
  if
  :: atomic { presumed_dead[FIRST_SLOT(me)] = 1; is_known[me] = 1 }
  :: skip
  :: atomic { state[me] = zombie; goto gone }
  fi;
  may_be_killed();
  if
  :: outcome[FIRST_SLOT(me)] = Left
  :: atomic { outcome[FIRST_SLOT(me)] = Failed; ended_badly[me] = 1; is_known[me] = 1 }
  :: skip ->
#ifdef MUTANT_OLD_SLOT_FREED_FIRST
     set_slot(FIRST_SLOT(me), 0);
#endif
     atomic { set_slot(me, ATTACHED(me)); is_known[me] = 1 };
     set_slot(FIRST_SLOT(me), 0);
     may_be_killed();
#ifdef MUTANT_SLOT_FREED_BEFORE_THE_CLAIM
     set_slot(me, 0);
#endif
     vacant = 0;
     set_slot(me, 0)
  fi;
  state[me] = zombie;
gone:
  atomic { state[me] = reaped; is_known[me] = is_known[me] || has_pidfd }
}

/* The parent copies a status from the pidfd to the slot. */
inline settle_children() {
  for (i : 0 .. CHILDREN - 1) {
    atomic {
      if
      :: has_pidfd && state[i] == reaped && serial[FIRST_SLOT(i)] == FORKED(i) &&
#ifdef MUTANT_VANISHED_IS_FINAL
         outcome[FIRST_SLOT(i)] == Undecided ->
#else
         (outcome[FIRST_SLOT(i)] == Undecided || outcome[FIRST_SLOT(i)] == Vanished) ->
#endif
         outcome[FIRST_SLOT(i)] = Undecided;
         presumed_dead[FIRST_SLOT(i)] = ended_badly[i]
      :: else
      fi
    }
  }
}

/* The candidate in slot i has lost its lock and recorded nothing. */
inline ask_after(who) {
  if
  :: state[who] == zombie && !ended_badly[who] -> outcome[i] = Left
  :: state[who] == zombie && ended_badly[who] ->
#ifndef MUTANT_FAILURE_IS_NOT_KEPT
     presumed_dead[i] = 1;
#endif
     is_known[who] = 1
#ifndef MUTANT_NO_STATUS_IS_A_DEATH
#ifdef MUTANT_DECLARATION_IS_IGNORED
  :: state[who] == reaped && serial[i] == FORKED(who) && !(has_pidfd && presumed_dead[i]) -> outcome[i] = Vanished
#else
  :: state[who] == reaped && serial[i] == FORKED(who) && !presumed_dead[i] -> outcome[i] = Vanished
#endif
#endif
  :: else
  fi
}

init {
  byte i, seen[SLOTS];
  bit alive, lost, is_last;

  atomic {
    if
    :: has_pidfd = 1
    :: skip
    fi;
    for (i : 0 .. CHILDREN - 1) {
      serial[FIRST_SLOT(i)] = FORKED(i);
      run child(i)
    }
  };

survey:
  atomic { alive = 0; lost = 0; is_last = state[0] == reaped && state[1] == reaped };
  settle_children();
  for (i : 0 .. SLOTS - 1) {
    seen[i] = serial[i];
    /* The code reads the slot again after the lock, and changes it by a compare-and-swap. */
    atomic {
      if
      :: seen[i] == 0
      :: seen[i] != 0 && (serial[i] != seen[i] || outcome[i] == Undecided && state[CHILD_OF(seen[i])] == running) -> alive = 1
      :: else ->
         if
         :: outcome[i] == Undecided -> ask_after(CHILD_OF(seen[i]))
         :: else
         fi;
         lost = lost || outcome[i] == Undecided || outcome[i] == Failed
      fi
    }
  };
  for (i : 0 .. SLOTS - 1) {
    atomic {
#ifndef MUTANT_NO_SECOND_PASS
      alive = alive || serial[i] != 0 && serial[i] != seen[i];
#endif
      seen[i] = 0
    }
  };
  atomic {
    if
    :: vacant && lost && !alive ->
       assert(ended_badly[0] || ended_badly[1]);
       for (i : 0 .. CHILDREN - 1) {
         assert(state[i] != running || outcome[FIRST_SLOT(i)] != Undecided)
       }
    :: !(vacant && lost && !alive) && is_last ->
       assert(!vacant || !(ended_badly[0] && is_known[0] || ended_badly[1] && is_known[1]))
    :: else -> goto survey
    fi
  }
}
