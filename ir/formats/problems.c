#include "ir/formats/problems.h"

#include <string.h>

struct Problem {
    Origin first;
    const char *message;
    int count;
};

Problems problems_create(Arena *arena, Diag *diag) {
    return (Problems){arena, diag, NEW(arena, Diag), map_create(arena)};
}

void problems_add(Problems *problems, Origin origin, const char *message) {
    /* One attribute may have another value on each op; the first stands for them all. */
    int length = (int)strcspn(message, "=");
    const char *key = arena_printf(problems->arena, "%s: %.*s", origin.op, length, message);
    Problem *problem = map_get(problems->by_key, key);
    if (!problem) {
        problem = NEW(problems->arena, Problem);
        *problem = (Problem){origin, message};
        map_put(problems->by_key, key, problem);
        VEC_PUSH(problems->arena, &problems->lines, problem);
    }
    problem->count++;
    problems->count++;
}

bool problems_drain(Problems *problems, bool wanted) {
    const char *line = problems->of_builder->text;
    for (const char *end = strchr(line, '\n'); end && wanted;
         line = end + 1, end = strchr(line, '\n'))
        diag_error(problems->diag, "%.*s", (int)(end - line), line);
    bool failed = !diag_ok(problems->of_builder);
    problems->count += failed && wanted;
    problems->of_builder->count = 0;
    problems->of_builder->text[0] = '\0';
    return failed;
}

void problems_list(Problems *problems) {
    Arena *arena = problems->arena;
    problems_drain(problems, true);
    for (int i = 0; i < problems->lines.count; i++) {
        const Problem *problem = problems->lines.items[i];
        const char *others =
            problem->count > 1 ? arena_printf(arena, " and %d more", problem->count - 1) : "";
        diag_error(problems->diag, "%s%s: %s", origin_string(arena, problem->first), others,
                   problem->message);
    }
}
