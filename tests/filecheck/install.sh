#!/bin/sh
# Installs the build under the current folder, as ./include and ./lib, for tests that use pgc.h.
set -eu
"$MESON" install -C "$BUILD_ROOT" --no-rebuild --quiet --destdir "$PWD/installed"
ln -s "$(dirname "$(find installed -name pgc.h)")" include
ln -s "$(dirname "$(find installed -name libpgc.so)")" lib
