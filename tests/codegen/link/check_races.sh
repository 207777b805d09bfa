#!/bin/sh
# usage: check_races.sh PGC
# Runs the threads of open_sizes.c under ThreadSanitizer. It sees the runtime and the test, but not
# inside the kernels.
set -eu
pgc=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cat >tsan-cc <<'END'
#!/bin/sh
exec cc "$@" -g -fsanitize=thread
END
chmod +x tsan-cc
"$pgc" compile "$here/open_sizes.pgir" --random-params 1 --no-cache --cc=./tsan-cc -o model.so
nm -D model.so | grep -q __tsan_write
# shellcheck disable=SC2046
./tsan-cc -O1 -pthread -I"$here/../../.." "$here/open_sizes.c" ./model.so \
    $(pkg-config --cflags --libs cmocka)
# Older sanitizers cannot start under the wide address randomisation of newer kernels.
fixed_addresses="setarch -R"
$fixed_addresses true 2>/dev/null || fixed_addresses=
TSAN_OPTIONS=halt_on_error=1 $fixed_addresses ./a.out 'threads_*'
