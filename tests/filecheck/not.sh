#!/bin/sh
# Succeeds if the command refuses: it exits with 1 or 2. A crash is not a refusal.
"$@"
status=$?
[ $status -eq 1 ] || [ $status -eq 2 ] || {
    echo "not: expected exit status 1 or 2, found $status" >&2
    exit 1
}
