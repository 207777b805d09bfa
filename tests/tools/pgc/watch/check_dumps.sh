#!/bin/sh
# Dumps every stage of an acceptance case, and runs each dump as a case with the same expectations.
#
# usage: check_dumps.sh PGC RUN_CASES PROGRAM CASE
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$1" compile "$3" --emit=loops -o "$work/loops" --ir-dump-directory="$work/dumps"
for dump in "$work"/dumps/*.pgir; do
    "$1" opt "$dump" >/dev/null
    folder=$work/cases/$(basename "$dump" .pgir)
    mkdir -p "$folder"
    cp "$4"/*.npz "$folder"
    sed "s|\"program\": \"[^\"]*\"|\"program\": \"../../dumps/$(basename "$dump")\"|" \
        "$4/case.json" >"$folder/case.json"
done
/usr/bin/python3 "$2" "$1" "$work/cases"
