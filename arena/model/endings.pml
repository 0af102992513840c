/*
 * How an epoch ends: writers join one lane, send, and finish or die, while the reader takes units,
 * is given the end and starts the next epoch. With OPEN, the end follows a shutdown instead.
 *
 * A clean end must come after every send that succeeded in its epoch, and after the report of every
 * writer that died in it or was turned away. The reader polls, since lane.pml has the waking.
 * Defining a MUTANT_ name removes or moves one step; check.sh expects Spin to catch each.
 */

#define WRITERS 3
#define EPOCHS 2

#if defined(MUTANT_NO_CHECK_AFTER_COMMIT) || defined(MUTANT_SHUTDOWN_READ_AFTER_LOOK) || \
    defined(MUTANT_REFUSES_A_UNIT_THAT_WAS_TAKEN)
#define OPEN
#endif

mtype = { Unclaimed, Active, Closed, idle, ready, lost, ended };

/* Shared memory. The lane's status is one word, and so is the gate. */
byte incarnation, status_epoch;
mtype phase = Unclaimed;
mtype last_phase[WRITERS + 1];
byte last_epoch[WRITERS + 1];
byte first_open, changes;
byte refusals, epoch;
bit shut_down;
byte unit_epoch[WRITERS], unit_writer[WRITERS], committed, taken;

/* The kernel. */
bit locked;

/* What the callers have been told, for the assertions. */
byte sent[EPOCHS + 1], received[EPOCHS + 1], died[EPOCHS + 1];
byte refused, refusals_reported, deaths_reported;
bit end_given[EPOCHS + 1];
byte running = WRITERS;

inline refuse() {
  refusals++;
#ifndef MUTANT_REFUSAL_LEAVES_THE_GATE
  changes++;
#endif
  refused++
}

active [WRITERS] proctype writer() {
  byte mine, seen_open, seen_changes, before_epoch;
  mtype before_phase;
  bit has_lock, succeeded;

  atomic { has_lock = !locked; locked = 1 };
  if
  :: !has_lock -> refuse(); goto gone
  :: else
  fi;

join:
  atomic { before_phase = phase; before_epoch = status_epoch };
  atomic { seen_open = first_open; seen_changes = changes };
  mine = epoch;
#ifndef MUTANT_JOINS_AN_ENDED_EPOCH
  if
  :: mine < seen_open -> refuse(); locked = 0; goto gone
  :: else
  fi;
#endif
#ifdef MUTANT_GATE_BEFORE_STATUS
  atomic {
    if
    :: first_open == seen_open && changes == seen_changes -> changes++
    :: else -> goto join
    fi
  };
#endif
#ifndef MUTANT_NO_HISTORY
  atomic { last_phase[incarnation] = before_phase; last_epoch[incarnation] = before_epoch };
#endif
  atomic { incarnation++; phase = Active; status_epoch = mine };
#if !defined(MUTANT_GATE_BEFORE_STATUS) && !defined(MUTANT_JOIN_LEAVES_THE_GATE)
  atomic {
    if
    :: first_open == seen_open && changes == seen_changes || first_open <= mine && !shut_down -> changes++; goto joined
    :: else
    fi
  };
  atomic { incarnation--; phase = before_phase; status_epoch = before_epoch };
  goto join;
#endif

joined:
  if
  :: epoch == mine && !shut_down ->
     atomic { unit_epoch[committed] = mine; unit_writer[committed] = incarnation; committed++ };
     succeeded = 1;
#if defined(OPEN) && !defined(MUTANT_NO_CHECK_AFTER_COMMIT)
     if
     :: shut_down ->
        atomic { seen_open = first_open; changes++ };
#ifdef MUTANT_REFUSES_A_UNIT_THAT_WAS_TAKEN
        succeeded = seen_open == 0
#else
        succeeded = seen_open == 0 || taken == committed
#endif
     :: else
     fi;
#endif
     atomic {
       assert((succeeded -> taken == committed || !end_given[mine] : taken < committed && end_given[mine]));
       sent[mine] = sent[mine] + succeeded
     }
  :: skip
  fi;
  if
  :: atomic { phase = Closed; status_epoch = mine + 1 }; locked = 0
  :: atomic { locked = 0; died[mine] = died[mine] + !shut_down }
  fi;
gone:
  atomic { running--; mine = 0; seen_open = 0; seen_changes = 0; before_epoch = 0; before_phase = 0; succeeded = 0 }
}

#ifdef OPEN
active proctype creator() { shut_down = 1 }
#endif

inline look() {
  atomic { seen_incarnation = incarnation; seen_phase = phase; seen_epoch = status_epoch };
  atomic {
    has_unit = taken < committed;
    up_to = (has_unit -> unit_writer[taken] : seen_incarnation);
    verdict = idle;
    do
    :: settled + 1 < up_to && verdict == idle ->
       settled++;
       verdict = (last_phase[settled] == Active && last_epoch[settled] >= epoch -> lost : idle)
    :: else -> break
    od
  };
  if
  :: verdict == lost
  :: verdict != lost && has_unit -> verdict = ready
  :: verdict != lost && !has_unit && seen_phase == Active && settled < seen_incarnation ->
     /* The lock is asked first, and then the status again. */
     if
     :: !locked ->
        atomic {
          if
          :: incarnation == seen_incarnation && phase == Active && taken == committed ->
             verdict = lost; settled = seen_incarnation
          :: else
          fi
        }
     :: else
     fi
#ifndef OPEN
  :: verdict != lost && !has_unit && (seen_phase != Active || settled >= seen_incarnation) &&
     (seen_epoch > epoch || settled >= seen_incarnation && lost_in == epoch + 1) -> verdict = ended
#endif
  :: else
  fi
}

inline give_end() {
  assert(received[epoch] >= sent[epoch] && refusals_reported >= refused);
#ifndef OPEN
  assert(deaths_reported >= died[epoch]);
#endif
  end_given[epoch] = 1
}

active proctype reader() {
  byte settled, lost_in, up_to, seen_incarnation, seen_epoch, seen_open, seen_changes;
  mtype verdict, seen_phase;
  bit has_unit, seen_shut_down, quiet;

again:
  atomic {
    up_to = 0; seen_incarnation = 0; seen_epoch = 0; seen_phase = 0; verdict = 0; has_unit = 0;
    quiet = running == 0
  };
#ifndef MUTANT_GATE_READ_AFTER_LOOK
  atomic { seen_open = first_open; seen_changes = changes };
#endif
  seen_shut_down = shut_down;
  look();
#ifdef MUTANT_GATE_READ_AFTER_LOOK
  atomic { seen_open = first_open; seen_changes = changes };
#endif
#ifdef MUTANT_SHUTDOWN_READ_AFTER_LOOK
  seen_shut_down = shut_down;
#endif
  if
  :: atomic { verdict == ready -> received[unit_epoch[taken]]++; taken++ }
  :: atomic { verdict == lost -> deaths_reported++; lost_in = epoch + 1 }
#ifdef OPEN
  :: verdict == idle && seen_shut_down ->
     atomic {
       if
       :: changes == seen_changes -> first_open = 1; refusals_reported = refusals; give_end()
       :: else -> goto again
       fi
     };
     goto done
  :: verdict == idle && !seen_shut_down
#else
  :: verdict == ended ->
     if
#ifndef MUTANT_REFUSALS_UNREAD
     :: atomic { refusals > refusals_reported -> refusals_reported = refusals }; goto again
#endif
     :: else
     fi;
     atomic {
       if
#ifndef MUTANT_END_LEAVES_THE_GATE
       :: first_open == seen_open && changes == seen_changes -> first_open = epoch + 1; give_end()
       :: else -> goto again
#else
       :: give_end()
#endif
       fi
     };
     goto next
  :: verdict == idle && quiet -> goto done
  :: verdict == idle && !quiet
  /* The reader may give up an epoch at any point. */
  :: verdict == idle && epoch + 1 < EPOCHS -> goto next
#endif
  fi;
  goto again;

next:
  if
  :: atomic { epoch + 1 < EPOCHS -> epoch++; deaths_reported = 0 }; goto again
  :: else
  fi;
done:
  skip
}
