#!/bin/sh
# Checks each model exhaustively, then checks that removing or moving any one step is caught.
# With arguments, it checks only the models that they name.
set -eu

command -v spin >/dev/null || { echo "the model check needs Spin (apt install spin)" >&2; exit 1; }
models=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

verify() {
  spin -a "$@" "$models/$model.pml" >/dev/null
  "${CC:-cc}" -w "$optimize" -DSAFETY -DNOREDUCE -DNOFAIR -o pan pan.c
  ./pan -n -m100000 -w22 >report
}

prove() {
  optimize=-O1
  verify "$@"
  if ! grep -q 'errors: 0$' report || grep -qi 'search not completed\|depth too small' report; then
    cat report
    exit 1
  fi
  echo "$model${1:+ $1}: no error in $(sed -n 's/^ *\([0-9]*\) states, stored.*/\1/p' report) states"
}

for model in ${*:-lane steps readers endings candidates}; do
  prove
  [ "$model" != readers ] || prove -DBROADCAST
  [ "$model" != endings ] || prove -DOPEN
  for mutant in $(grep -o 'MUTANT_[A-Z][A-Z_]*' "$models/$model.pml" | sort -u); do
    optimize=-O0
    verify "-D$mutant"
    found=$(sed -n 's/^pan:1: \(assertion violated\|invalid end state\).*/\1/p' report)
    [ -n "$found" ] || { echo "$mutant was not caught"; exit 1; }
    echo "  $mutant: $found"
  done
done
