/*
 * One lane: commit, take, return, sleep and wake, and the death and replacement of
 * either end at any step. A slot stands for a unit's table record and for its space.
 *
 * A sleep times out only after a death, so a lost wake-up is an invalid end state.
 * Defining a MUTANT_ name removes one step; check.sh expects Spin to catch each.
 */

#define SLOTS 2
#define UNITS 4
#define NONE 255

/* Shared memory. Sequences are stored plus one, so that zero is "never". */
byte data[SLOTS];
byte record_sequence[SLOTS];
bit record_parity[SLOTS];
bit returned[SLOTS];
byte stamp[SLOTS], entry_slot[SLOTS];
bit entry_parity[SLOTS];
byte taken;
bit reader_bell, writer_bell;

/* The kernel. */
bit reader_asleep, writer_asleep;
bit reader_may_time_out, writer_may_time_out;
bit kill_writer, kill_reader;

/* The reader's views, which another of its threads releases: the sequence plus one. */
byte view[SLOTS];
bit view_parity[SLOTS];

inline ring(bell, asleep) {
  if
  :: bell -> bell = 0; asleep = 0
  :: else
  fi
}

/* Called after a look that found nothing; the caller looks again afterwards. */
inline pause(bell, asleep, may_time_out, armed, look_again) {
  if
  :: !armed && look_again -> bell = 1; armed = 1
  :: else ->
     if
     :: !look_again -> bell = 1
     :: else
     fi;
     asleep = bell;
     atomic {
       if
       :: !asleep
#ifndef MUTANT_ENDLESS_SLEEP
       :: asleep && may_time_out -> asleep = 0; may_time_out = 0
#endif
       fi
     };
     armed = bell
  fi
}

#ifdef MUTANT_WRITER_SLEEPS_WITHOUT_LOOKING
#define WRITER_LOOKS false
#else
#define WRITER_LOOKS true
#endif
#ifdef MUTANT_READER_SLEEPS_WITHOUT_LOOKING
#define READER_LOOKS false
#else
#define READER_LOOKS true
#endif

active proctype writer() {
  byte next, slot, i;
  bit live[SLOTS], seen[SLOTS], armed;

start:
  skip;
  {
    next = taken;
    do
    :: stamp[next % SLOTS] == next + 1 -> next++
    :: else -> break
    od;
    for (i : 0 .. SLOTS - 1) {
      seen[i] = returned[i];
#ifndef MUTANT_NO_REBUILD
      live[i] = record_parity[i] != seen[i];
#endif
#ifndef MUTANT_NO_ROLLBACK
      if
      :: live[i] && record_sequence[i] > next ->
         d_step { record_sequence[i] = 0; record_parity[i] = seen[i]; live[i] = 0 }
      :: else
      fi
#endif
    };

    do
    :: next == UNITS -> break
    :: else ->
       /* The bitmap is read with one load. */
       d_step {
         slot = NONE;
         for (i : 0 .. SLOTS - 1) {
           if
           :: returned[i] != seen[i] -> assert(live[i]); seen[i] = returned[i]; live[i] = 0
           :: else
           fi;
           slot = (live[i] -> slot : i)
         }
       };
       if
       :: slot == NONE -> pause(writer_bell, writer_asleep, writer_may_time_out, armed, WRITER_LOOKS)
       :: else ->
          if
          :: armed -> writer_bell = 0; armed = 0
          :: else
          fi;
          d_step { assert(view[slot] == 0); data[slot] = NONE };
          data[slot] = next + 1;
#ifndef MUTANT_STAMP_BEFORE_RECORD
          d_step { record_sequence[slot] = next + 1; record_parity[slot] = !seen[slot] };
#endif
          d_step { entry_slot[next % SLOTS] = slot; entry_parity[next % SLOTS] = !seen[slot] };
          stamp[next % SLOTS] = next + 1;
#ifdef MUTANT_STAMP_BEFORE_RECORD
          d_step { record_sequence[slot] = next + 1; record_parity[slot] = !seen[slot] };
#endif
          d_step { live[slot] = 1; next++ };
#ifndef MUTANT_COMMIT_WITHOUT_WAKE
          ring(reader_bell, reader_asleep)
#endif
       fi
    od;

    /* With every unit read and released, all space must come back. */
    taken == UNITS && returned[0] == record_parity[0] && returned[1] == record_parity[1]
  } unless {
    d_step {
      kill_writer;
      kill_writer = 0; writer_asleep = 0; reader_may_time_out = 1;
      armed = 0; live[0] = 0; live[1] = 0
    };
    goto start
  }
}

proctype releaser() {
  byte slot;
  bit parity;
  {
end_idle:
    do
    :: atomic {
         if
         :: view[0] -> slot = 0
         :: view[1] -> slot = 1
         fi;
         assert(data[slot] == view[slot]);
         view[slot] = 0;
         parity = view_parity[slot]
       };
       returned[slot] = parity;
#ifndef MUTANT_RETURN_WITHOUT_WAKE
       ring(writer_bell, writer_asleep)
#endif
    od
  } unless { kill_reader }
}

active proctype reader() {
  byte slot, i;
  bit armed;

start:
  skip;
#ifndef MUTANT_ORPHANS_KEPT
  for (i : 0 .. SLOTS - 1) {
    if
    :: record_parity[i] != returned[i] && record_sequence[i] <= taken ->
       returned[i] = record_parity[i];
       ring(writer_bell, writer_asleep)
    :: else
    fi
  };
#endif
  run releaser();
  {
end_idle:
    do
    :: taken < UNITS && stamp[taken % SLOTS] == taken + 1 ->
       if
       :: armed -> reader_bell = 0; armed = 0
       :: else
       fi;
       d_step {
         slot = entry_slot[taken % SLOTS];
         assert(data[slot] == taken + 1 && view[slot] == 0);
         view_parity[slot] = entry_parity[taken % SLOTS]
       };
       taken++;
       view[slot] = taken
    :: taken < UNITS && stamp[taken % SLOTS] != taken + 1 ->
       pause(reader_bell, reader_asleep, reader_may_time_out, armed, READER_LOOKS)
    od
  } unless {
    kill_reader;
    /* The releaser is a thread of the same process, and goes first. */
    _nr_pr == 3;
    d_step {
      kill_reader = 0; reader_asleep = 0; writer_may_time_out = 1;
      armed = 0; view[0] = 0; view[1] = 0
    };
    goto start
  }
}

active proctype killer() {
  byte kills;
end:
  do
  :: d_step { kills < 2 && !kill_writer && taken < UNITS; kills++; kill_writer = 1 }
  :: d_step { kills < 2 && !kill_reader && _nr_pr == 4; kills++; kill_reader = 1 }
  :: kills < 2 -> kills = 2
  od
}
