#!/usr/bin/env bash
# Runs `go test` with the given arguments. Prints what failed or was skipped, and then the totals.
set -o pipefail

"${GO:-go}" test -v "$@" 2>&1 | awk '
  /^ *--- PASS/ { passed++; held = ""; next }
  /^ *--- SKIP/ { skipped++ }
  /^ *--- FAIL/ { failed++ }
  /^(=== |PASS$|\? )/ { next }
  { held = held $0 "\n" }
  /^( *--- |ok |FAIL)/ { printf "%s", held; held = ""; fflush() }
  END { printf "%sGo: %d passed, %d failed, %d skipped\n", held, passed, failed, skipped }'
