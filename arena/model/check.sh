#!/bin/sh
# Checks lane.pml exhaustively, then checks that removing any one step is caught.
set -eu

command -v spin >/dev/null || { echo "the model check needs Spin (apt install spin)" >&2; exit 1; }
model=$(cd "$(dirname "$0")" && pwd)/lane.pml
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

verify() {
  spin -a "$@" "$model" >/dev/null
  "${CC:-cc}" -w -DSAFETY -DNOREDUCE -DNOFAIR -o pan pan.c
  ./pan -n -m100000 -w22 >report
}

verify
if ! grep -q 'errors: 0$' report || grep -qi 'search not completed\|depth too small' report; then
  cat report
  exit 1
fi
echo "no error in $(sed -n 's/^ *\([0-9]*\) states, stored.*/\1/p' report) states"

for mutant in $(grep -o 'MUTANT_[A-Z][A-Z_]*' "$model" | sort -u); do
  verify "-D$mutant"
  found=$(sed -n 's/^pan:1: \(assertion violated\|invalid end state\).*/\1/p' report)
  [ -n "$found" ] || { echo "$mutant was not caught"; exit 1; }
  echo "$mutant: $found"
done
