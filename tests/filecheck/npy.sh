#!/bin/sh
# usage: npy FILE TYPE ELEMENTS
# Makes an input for a test, as in: npy x.npy 'f32[2,2]' '[1, 2, 3, 4]'
set -eu
echo "param @p: $2 = $3 func @run() { return @p }" >"$1.pgir"
pgc run "$1.pgir" --interpret --output-dir "$1.out" >/dev/null
mv "$1.out/0.npy" "$1"
rm -r "$1.pgir" "$1.out"
