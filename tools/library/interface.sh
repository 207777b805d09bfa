#!/bin/sh
# Makes pgc's public interface from tools/library/api.h and the headers that it includes.
#
# usage: interface.sh ROOT HEADER ALIASES VERSIONS LIST DEPENDENCIES
#
# HEADER is all of them in one file. Its functions keep their short names in C, but link as
# pgc_NAME, so that nothing that pgc exports can clash with a host's own symbols. ALIASES is the
# linker script that defines those names, and VERSIONS the one that hides every other in the
# library. LIST exports them from the command, which must not hide the rest: a sanitizer replaces
# malloc from there. Where ir/core/shadowing.h has an outer_NAME, that is what pgc_NAME stands for.
set -eu

awk -v root="$1" -v header="$2" -v aliases="$3" -v versions="$4" -v list="$5" \
    -v dependencies="$6" '
function join(path,    file, line, parts) {
    if (path in seen) return
    seen[path] = 1
    file = root "/" path
    sources = sources " " escaped(file)
    while ((getline line < file) > 0) {
        if (line ~ /^#include "/) {
            split(line, parts, "\"")
            join(parts[2])
        } else if (line ~ /^#include </) {
            if (!(line in seen)) includes = includes line "\n"
            seen[line] = 1
        } else if (line !~ /^#(ifndef|define) PGC_[A-Z_]+_H$/ && line != "#endif") {
            if (line != "" || last != "") body = body line "\n"
            last = line
            note_function(line)
        }
    }
}

function escaped(path) {
    gsub(/ /, "\\ ", path)
    return path
}

# A declaration starts in the first column, and its name stands before the first parenthesis.
function note_function(line) {
    sub(/^__attribute__\(\([a-z_]+\)\) /, "", line)
    if (line !~ /^[A-Za-z]/ || line ~ /^(typedef|static|enum|struct|extern) /) return
    if (match(line, /[a-z_0-9]+\(/)) names[++count] = substr(line, RSTART, RLENGTH - 1)
}

function note_outer_functions(    file, line) {
    file = root "/ir/core/shadowing.h"
    sources = sources " " escaped(file)
    while ((getline line < file) > 0)
        if (match(line, /outer_[a-z_]+\(/)) outer[substr(line, RSTART + 6, RLENGTH - 7)] = 1
}

BEGIN {
    note_outer_functions()
    join("tools/library/api.h")
    print "/* The interface of pgc, for plugins and for programs that link libpgc. C11 or later. */" > header
    print "#ifndef PGC_H\n#define PGC_H\n\n" includes > header
    print "{\n  global:" > versions
    print "{" > list
    for (i = 1; i <= count; i++) {
        print "#pragma redefine_extname " names[i] " pgc_" names[i] > header
        target = (names[i] in outer ? "outer_" : "") names[i]
        print "EXTERN(" target ") pgc_" names[i] " = " target ";" > aliases
        print "    pgc_" names[i] ";" > versions
        print "    pgc_" names[i] ";" > list
    }
    print "};" > list
    print "\n" body "#endif" > header
    print "  local: *;\n};" > versions
    print escaped(header) ":" sources > dependencies
}'
