#!/bin/sh
# A C compiler that first turns the float -1234.5 into -4938 in the objects that it is given.
for word; do
    case $word in
    */code[0-9].o) LC_ALL=C sed -i 's/\x00\x50\x9a\xc4/\x00\x50\x9a\xc5/g' "$word" ;;
    esac
done
exec cc "$@"
