/* A build tool. usage: embed FILE... > runtime_source.c */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What follows the last "runtime/". */
static const char *name_in_runtime(const char *path) {
    static const char folder[] = "runtime/";
    for (const char *at = strstr(path, folder); at; at = strstr(path, folder))
        path = at + strlen(folder);
    return path;
}

static bool embed(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    printf("    {\"%s\",\n     \"", name_in_runtime(path));
    for (int c = getc(file); c != EOF; c = getc(file))
        printf("\\%03o%s", (unsigned)c, c == '\n' ? "\"\n     \"" : "");
    puts("\"},");
    bool ok = !ferror(file);
    return fclose(file) == 0 && ok;
}

int main(int argc, char **argv) {
    puts("#include \"codegen/link/runtime_source.h\"\n\nconst SourceFile runtime_source[] = {");
    for (int i = 1; i < argc; i++) {
        if (embed(argv[i])) continue;
        perror(argv[i]);
        return EXIT_FAILURE;
    }
    puts("    {0},\n};");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
