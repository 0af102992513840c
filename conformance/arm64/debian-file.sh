#!/usr/bin/env bash
# Prints one file of an arm64 package, from this Debian machine's sources, and installs nothing:
# debian-file.sh CACHE PACKAGE PATTERN. A kernel's metapackage stands for the kernel that it names.
set -euo pipefail

mkdir -p "$1/lists/partial"
cd "$1"
options=(-qq -o Dir::State="$PWD" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD"
  -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)")
apt-get "${options[@]}" update >&2
kernel=$(apt-cache "${options[@]}" depends "$2" | awk '/Depends: linux-image/ { print $2 }')
rm -f ./*.deb
apt-get "${options[@]}" download "${kernel:-$2}" >&2
dpkg-deb --fsys-tarfile ./*.deb | tar -x --to-stdout --wildcards "$3"
