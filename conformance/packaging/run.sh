#!/bin/sh
# Builds and runs a client in each supported way, outside the checkout.
set -eu

cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R conformance/packaging/. "$work"
git ls-files --cached --others --exclude-standard | tar -cf "$work/arrowdev.tar" --ignore-failed-read -T -
make --no-print-directory install PREFIX=/usr DESTDIR="$work/by-make" >/dev/null

cd "$work"
mkdir arrowdev
tar -xf arrowdev.tar -C arrowdev

. ./clients.sh

echo "== FetchContent"
build_and_run fetch_content
echo "== add_subdirectory"
build_and_run add_subdirectory -DARROWDEV_INSTALL=ON -DCMAKE_INSTALL_LIBDIR=lib
quietly cmake --install out --prefix "$work/by-cmake"
rm -r arrowdev out

echo "== both ways of installing give the same files"
(cd by-make/usr && find . | sort) >by-make.txt
(cd by-cmake && find . | sort) | diff by-make.txt -
echo "== make install, moved: find_package and pkg-config"
use_prefix by-make/usr
echo "== cmake --install, moved: find_package and pkg-config"
use_prefix by-cmake
