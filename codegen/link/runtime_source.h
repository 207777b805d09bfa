/* The files of runtime/, carried inside pgc. embed.c writes the definition during the build. */
#ifndef PGC_CODEGEN_LINK_RUNTIME_SOURCE_H
#define PGC_CODEGEN_LINK_RUNTIME_SOURCE_H

typedef struct SourceFile {
    const char *name; /* within runtime/; NULL ends the list */
    const char *text;
} SourceFile;

extern const SourceFile runtime_source[];

#endif
