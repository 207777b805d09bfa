#!/bin/sh
# A pass may include passes/pass.h, headers of its own folder and the C library's, and no more:
# what the built-in passes can do, a plugin can.
#
# usage: public_header.sh ROOT
set -eu
cd "$1"

status=0
for folder in passes/*/; do
    case $folder in passes/manager/ | passes/plugin/) continue ;; esac
    if grep -rnE '^ *# *include *("|<(ir|passes|codegen|runtime|tools)/)' "$folder" |
        grep -vE "\"(passes/pass|passes/autodiff/signature|${folder}[a-z0-9_/]+)\.h\""; then
        status=1
    fi
done
exit "$status"
