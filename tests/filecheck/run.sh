#!/bin/sh
# Runs the `// RUN:` lines of a test file, in order, until one fails.
#
# usage: run.sh PGC FILECHECK SCRATCH FILE
#
# Each line is a bash command, run with pipefail; a line that ends in \ goes on in the next.
#   %s  the file     %S  its folder     %t  a path prefix in an empty folder
# It starts in that folder. `pgc`, `FileCheck`, `not`, `npy` and `install-pgc` are on PATH, and the
# compile cache lies under SCRATCH. $HOST_CC is the compiler for programs that load a library
# of this build.
set -eu

here=$(dirname "$(realpath "$0")")
file=$(realpath "$4")
scratch=$(realpath -m "$3")
work=$scratch/$(basename "$(dirname "$file")")-$(basename "$file")

rm -rf "$work"
mkdir -p "$work/bin"
ln -s "$(realpath "$1")" "$work/bin/pgc"
ln -s "$(realpath -e "$2")" "$work/bin/FileCheck"
ln -s "$here/not.sh" "$work/bin/not"
ln -s "$here/install.sh" "$work/bin/install-pgc"
ln -s "$here/npy.sh" "$work/bin/npy"
export PATH="$work/bin:$PATH" PGC_CACHE_DIR="$scratch/cache"
export TEST_FILE="$file" TEST_FOLDER="${file%/*}" TEST_TEMP="$work/t"

# The paths go in as quoted variables, so that they may hold spaces.
# shellcheck disable=SC2016
tr -d '\r' <"$file" | sed -n 's|^ *// RUN: *||p' | sed ':join; /\\$/{N; s/\\\n//; b join}' |
    sed 's|%s\b|"$TEST_FILE"|g; s|%S\b|"$TEST_FOLDER"|g; s|%t\b|"$TEST_TEMP"|g' >"$work/commands"
if [ ! -s "$work/commands" ]; then
    echo "$file: no RUN line" >&2
    exit 1
fi

cd "$work"
while IFS= read -r command; do
    printf '+ %s\n' "$command" >&2
    bash -e -o pipefail -c "$command" </dev/null || exit 1
done <commands
