#!/bin/sh
# Prints the licence files of Go and of every module that is linked in: notices.sh TAGS
set -eu

echo "arrowdev's binaries contain the following software. Its licences and notices are given in full."

# Each line is a module's name and version, its folder, and the folder of one of its packages.
packages=$("${GO:-go}" list -deps -tags "$1" \
  -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}' ./export ./cmd/arrowdev)

# Some distributions move Go's licence out of GOROOT. golang.org/x/sys has the same files.
go_root=$("${GO:-go}" env GOROOT)
[ -f "$go_root/LICENSE" ] || go_root=$("${GO:-go}" list -m -f '{{.Dir}}' golang.org/x/sys)

seen=
while IFS='|' read -r module root folder; do
  found=
  # A package may have a licence of its own, and so may each folder above it.
  while :; do
    for file in "$folder"/LICEN[CS]E* "$folder"/COPYING* "$folder"/NOTICE* "$folder"/PATENTS*; do
      [ -f "$file" ] && found=yes || continue
      case $seen in *"|$module$file|"*) continue ;; esac
      seen="$seen|$module$file|"
      printf '\n======== %s: %s ========\n\n' "$module" "${file#"$root"/}"
      cat "$file"
    done
    [ "$folder" != "$root" ] || break
    folder=${folder%/*}
  done
  [ "$found" ] || { echo "$module has no licence file in $root" >&2 && exit 1; }
done <<END
The Go runtime and standard library, $("${GO:-go}" env GOVERSION)|$go_root|$go_root
$packages
END
