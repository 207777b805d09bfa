#!/bin/sh
# With wrong.c in a model's pipeline, `pgc check` must name the rewrite and `pgc reduce` must leave
# at most 5 ops. It works in the current folder, with `pgc` on PATH.
#
# usage: find_wrong.sh HEADER_FOLDER PROGRAM SHAPE
set -eu
cc -I"$1" -shared -fPIC "$(dirname "$0")/wrong.c" -o wrong.so
check='pgc check --load-pass-plugin=wrong.so'

pgc check "$2" --shape "$3"
if $check "$2" --shape "$3" 2>report; then exit 1; fi
cat report
number=$(sed -n "s/.*pass wrong, rewrite \([0-9]*\): rule 'shift' on conv from depthwise_conv2d.*/\1/p" report)
$check "$2" --shape "$3" --opt-bisect-limit=$((${number:?} - 1)) 2>log
if $check "$2" --shape "$3" --opt-bisect-limit="$number" 2>log; then exit 1; fi

pgc reduce "$2" --shape "$3" --test "! $check {}"
cat reduced.pgir
[ "$(grep -c '^ *%' reduced.pgir)" -le 5 ]
pgc check reduced.pgir
$check reduced.pgir 2>&1 | grep "pass wrong, rewrite [0-9]*: rule 'shift'"
