/*
 * Two readers of one lane: a work queue, or with BROADCAST defined a broadcast. They compete for
 * units, share a bell, and the second is killed at any step, after which it may be
 * replaced. The writer returns what dead ones held; lane.pml has its own death and its sleep.
 *
 * A reader's sleep never times out, so a lost wake-up or a stall leaves the writer unable to end.
 */

#define SLOTS 2
#define UNITS 3
#define KILLS 1
#define NONE 255
#define PROXY 7

#if defined(MUTANT_FREED_BY_FIRST_RETURN) || defined(MUTANT_DEAD_READER_NOT_SKIPPED) || \
    defined(MUTANT_SKIP_WITHOUT_SECOND_LOOK) || defined(MUTANT_ONE_BELL_VALUE) || defined(MUTANT_WOKEN_READER_CLEARS_BELL)
#define BROADCAST
#endif
#ifdef BROADCAST
#define GROUPS 2
#define GROUP_OF(place) (place)
#else
#define GROUPS 1
#define GROUP_OF(place) 0
#endif
#define AT(group, slot) ((group) * SLOTS + (slot))

/* Shared memory. Sequences are stored plus one, and a slot's bit is set while a group has yet to return it. */
byte data[SLOTS];
byte stamp[SLOTS], entry_slot[SLOTS];
byte taken[GROUPS], claim_sequence[GROUPS * SLOTS], claim_holder[GROUPS * SLOTS];
bit live[GROUPS * SLOTS];
byte state[2] = {1, 2};
byte bell;

/* The kernel. */
byte holders = 2;
bit gone[8], asleep[2], kill[2];

/* What only the checks know. */
byte committed, opened_at[2], view[2], armed_at[2];
bit delivered[GROUPS * UNITS];

#ifdef MUTANT_CLAIM_WITHOUT_SEQUENCE
#define UNCLAIMED(at, sequence) (claim_holder[at] == 0)
#else
#define UNCLAIMED(at, sequence) (claim_holder[at] == 0 && claim_sequence[at] == (sequence) + 1)
#endif

inline advance(group, sequence) { d_step { taken[group] = (taken[group] == sequence -> sequence + 1 : taken[group]) } }

/* Competes for the unit with a sequence, whose slot has been read. */
inline claim(group, sequence, holder) {
#ifdef MUTANT_COUNTED_BEFORE_CLAIMED
  advance(group, sequence);
#endif
#ifdef MUTANT_CLAIM_NOT_ATOMIC
  won = UNCLAIMED(AT(group, slot), sequence);
  claim_holder[AT(group, slot)] = (won -> holder : claim_holder[AT(group, slot)]);
#else
  d_step {
    won = UNCLAIMED(AT(group, slot), sequence);
    claim_holder[AT(group, slot)] = (won -> holder : claim_holder[AT(group, slot)])
  };
#endif
  if
#ifdef MUTANT_LOSER_DOES_NOT_COUNT
  :: !won -> taken[group] != sequence
#endif
  :: else -> advance(group, sequence)
  fi
}

#ifdef MUTANT_FREED_BY_FIRST_RETURN
#define FREE(slot) (!live[slot] || !live[AT(GROUPS - 1, slot)])
#else
#define FREE(slot) (!live[slot] && !live[AT(GROUPS - 1, slot)])
#endif
#define ORPHAN(at) (live[at] && claim_sequence[at] <= taken[(at) / SLOTS] && (claim_holder[at] == 0 || claim_holder[at] == PROXY || gone[claim_holder[at]]))

active proctype writer() {
  byte slot, i, absent, limit, sequence;
  bit won;
  do
  :: atomic { committed < UNITS && (FREE(0) || FREE(1)); slot = (FREE(0) -> 0 : 1) };
     d_step {
       assert(view[0] != slot + 1 && view[1] != slot + 1);
       data[slot] = committed + 1;
       for (i : 0 .. GROUPS - 1) {
         live[AT(i, slot)] = 1; claim_sequence[AT(i, slot)] = committed + 1; claim_holder[AT(i, slot)] = 0
       };
       i = 0
     };
     d_step { entry_slot[committed % SLOTS] = slot; stamp[committed % SLOTS] = committed + 1; committed++; slot = 0 };
     if
     :: d_step { bell != 0; bell = 0 }; d_step { asleep[0] = 0; asleep[1] = 0 }
     :: bell == 0
     fi
#ifndef MUTANT_ORPHANS_KEPT
  :: atomic { if :: ORPHAN(0) -> i = 0 :: ORPHAN(1) -> i = 1 :: ORPHAN(AT(GROUPS - 1, 0)) -> i = AT(GROUPS - 1, 0) :: ORPHAN(AT(GROUPS - 1, 1)) -> i = AT(GROUPS - 1, 1) fi };
     d_step { assert(claim_holder[i] != 0); live[i] = 0; i = 0 }
#endif
#if defined(BROADCAST) && !defined(MUTANT_DEAD_READER_NOT_SKIPPED)
  /* The census, which the next step may act on much later. */
  :: d_step { gone[state[1]] && absent != state[1]; absent = state[1] }
  :: d_step { absent != 0 && taken[1] < taken[0]; limit = taken[0] };
     if
#ifndef MUTANT_SKIP_WITHOUT_SECOND_LOOK
     :: state[1] != absent -> absent = 0
#endif
     :: else ->
        d_step { sequence = taken[1]; slot = entry_slot[sequence % SLOTS] };
        if
        :: sequence < limit ->
           claim(1, sequence, PROXY);
           d_step {
             assert(!won || gone[state[1]] || sequence < opened_at[1]);
             live[AT(1, slot)] = live[AT(1, slot)] && !won
           }
        :: else
        fi
     fi;
     d_step { limit = 0; sequence = 0; slot = 0; won = 0 }
#endif
  :: committed == UNITS && taken[0] == UNITS && taken[GROUPS - 1] == UNITS && FREE(0) && FREE(1) -> break
  od
}

#define armed armed_at[place]

proctype reader(byte place) {
  byte sequence, slot;
  bit won;

start:
  skip;
  {
    do
    :: sequence = taken[GROUP_OF(place)];
       /* The stamp's checksum makes an entry's words one read. */
       d_step { slot = (stamp[sequence % SLOTS] == sequence + 1 -> entry_slot[sequence % SLOTS] : NONE) };
       if
       :: slot != NONE ->
#ifdef MUTANT_WOKEN_READER_CLEARS_BELL
          bell = (armed -> 0 : bell);
#endif
          claim(GROUP_OF(place), sequence, state[place]);
          if
          :: won ->
             d_step {
               assert(data[slot] == sequence + 1 && !delivered[GROUP_OF(place) * UNITS + sequence]);
               delivered[GROUP_OF(place) * UNITS + sequence] = 1;
               view[place] = slot + 1
             };
             d_step { view[place] = 0; live[AT(GROUP_OF(place), slot)] = 0 }
          :: else
          fi;
          d_step { armed = 0; won = 0; slot = 0; sequence = 0 }
       :: slot == NONE && sequence != taken[GROUP_OF(place)] -> d_step { sequence = 0; slot = 0 }
       :: slot == NONE && sequence == taken[GROUP_OF(place)] && !armed ->
          d_step {
#ifdef MUTANT_ONE_BELL_VALUE
            bell = 1;
#else
            /* A new value is one that nobody is about to sleep on. */
            bell = (bell -> bell : (armed_at[1 - place] == 1 -> 2 : 1));
#endif
            armed = bell; sequence = 0; slot = 0
          }
       :: slot == NONE && sequence == taken[GROUP_OF(place)] && armed ->
          d_step { asleep[place] = bell == armed; sequence = 0; slot = 0 };
end_asleep:
          !asleep[place];
          armed = (bell == armed -> armed : 0)
       fi
    od
  } unless {
    d_step {
      kill[place];
      kill[place] = 0; gone[state[place]] = 1; asleep[place] = 0; view[place] = 0;
      armed = 0; won = 0; slot = 0; sequence = 0
    };
    if
    :: d_step { holders++; state[place] = holders; opened_at[place] = committed }; goto start
    :: skip
    fi
  }
}

init {
  byte kills;
  atomic { run reader(0); run reader(1) };
end:
  do
  :: d_step { kills < KILLS && !kill[1] && !gone[state[1]]; kills++; kill[1] = 1 }
  :: kills < KILLS -> kills = KILLS
  od
}
