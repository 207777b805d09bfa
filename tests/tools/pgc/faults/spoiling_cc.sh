#!/bin/sh
# A C compiler that first turns the float 1234.5 into 1235.5 in the objects that it is given.
for word; do
    case $word in
    */pgc-*/*.o) [ ! -f "$word" ] || LC_ALL=C sed -i 's/\x00\x50\x9a\x44/\x00\x70\x9a\x44/g' "$word" ;;
    esac
done
exec cc "$@"
