# shellcheck shell=sh
# What tools/sanitize and tools/fuzz share.

# A size that an input chose may be too large, and pgc then expects NULL.
export ASAN_OPTIONS=allocator_may_return_null=1:exitcode=99 UBSAN_OPTIONS=print_stacktrace=1:exitcode=99

# usage: configure FOLDER [OPTION...]
configure() {
    [ ! -f "$1/build.ninja" ] || return 0
    tools/setup test sanitize
    for version in 22 21 20 19; do command -v "clang-$version" >/dev/null && break; done
    CC=clang-$version meson setup -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1 \
        -Dc_args='-fno-sanitize-recover=all -gline-tables-only' -Ddebug=false "$@"
}
