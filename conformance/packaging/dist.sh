#!/bin/sh
# Uses the x86-64 files in dist/ as their users would: dist.sh VERSION GLIBC PYTHON OLD_CC
# OLD_CC is a compiler whose system root holds that release of glibc.
set -eu

version=$1 glibc=$2 python=$3 old_cc=$4
cd "$(dirname "$0")/../.."
checkout=$PWD release=$PWD/dist/arrowdev-$version
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R conformance/packaging/. build/readme.c "$work"
cd "$work"
. ./clients.sh
unset ARROWDEV_LIBRARY PYTHONPATH GO

pip() {
  "$python" -m pip --quiet --disable-pip-version-check "$@"
}

echo "== every file has the licence and the notices, and no binary needs more than glibc $glibc"
for file in "$release".tar.gz "$release"-linux-*.tar.gz "$release"-*.whl; do
  folder=unpacked/${file##*/}
  mkdir -p "$folder"
  case $file in *.whl) "$python" -m zipfile -e "$file" "$folder" ;; *) tar -xf "$file" -C "$folder" ;; esac
  cmp "$checkout/LICENSE" "$(find "$folder" -name LICENSE)"
  notices=$(find "$folder" -name THIRD_PARTY_NOTICES)
  grep -q '^=* The Go runtime.*LICENSE' "$notices"
  for binary in $(find "$folder" -type f \( -name 'libarrowdev.so*' -o -name arrowdev \)); do
    # Go records in each binary the modules that it was linked from.
    modules=$(go version -m "$binary" | awk '$1 == "dep" { print $2 }')
    for module in ${modules:?}; do
      grep -q "^=* $module v" "$notices" || { echo "$notices lacks $module" && false; }
    done
  done
done
binaries=$(find unpacked -type f \( -name '*.so*' -o -name arrowdev \))
# shellcheck disable=SC2086 # These paths hold no spaces.
readelf --version-info --dynamic $binaries >elf
newest=$(grep -o 'GLIBC_[0-9][0-9.]*' elf | sort -V | tail -n 1)
echo "the newest symbol version is ${newest:?}"
printf '%s\n' "$newest" "GLIBC_$glibc" | sort -V --check
if grep -E 'RPATH|RUNPATH|GLIBC_[A-Z]' elf; then false; fi

echo "== the sdist installs with pip"
pip install --root-user-action ignore --no-deps --target from-sdist "$release.tar.gz"
pip install --root-user-action ignore --no-index --target from-wheel "$release"-*_x86_64.whl

mkdir bin
ln -s /usr/bin/* bin
ln -sf "$(command -v cmake)" bin
rm -f bin/go
export PATH="$work/bin"

for site in "$work/from-sdist" "$work/from-wheel"; do
  echo "== ${site##*/}, with no Go: the commands and the README's Python"
  grep -q '^Description-Content-Type: text/markdown' "$site"/arrowdev-*.dist-info/METADATA
  PYTHONPATH=$site:$checkout/python/tests "$python" installed.py "$site"
done
test "$(PYTHONPATH=from-wheel from-wheel/bin/arrowdev doctor --json | grep -c '"built_in": true')" = 6

echo "== the C archive, with no Go: the README's C on this glibc and on $glibc"
mv "unpacked/arrowdev-$version-linux-x86_64.tar.gz/arrowdev-$version" prefix
old=$("$old_cc" -print-sysroot)/lib64
on_old_glibc() {
  "$old/ld-linux-x86-64.so.2" --library-path "$old:prefix/lib" "$@"
}
"$old_cc" readme.c -o readme -Iprefix/include -Lprefix/lib -larrowdev
test "$(LD_LIBRARY_PATH=prefix/lib ./readme)" = 'x ends with 6'
test "$(on_old_glibc ./readme)" = 'x ends with 6'
on_old_glibc prefix/bin/arrowdev doctor | grep 'arenas work here'
"$old_cc" client.c -o client -Iprefix/include prefix/lib/libarrowdev.a -pthread -ldl -lm
on_old_glibc ./client
echo "== the C archive, moved: find_package and pkg-config"
use_prefix prefix
