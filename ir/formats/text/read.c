/* The top level of a .pgir: its header, params and functions. */
#include <string.h>

#include "ir/core/coalesced.h"
#include "ir/core/kernel.h"
#include "ir/formats/limits.h"
#include "ir/formats/random_params.h"
#include "ir/formats/text/elements.h"
#include "ir/formats/text/parser.h"
#include "ir/formats/text/text.h"
#include "ir/formats/text/weights.h"

enum { SNIFFED_BYTES = 1 << 20, MOST_ERRORS = 200 };

typedef struct Reader {
    Parser p;
    const LoadOptions *options;
    const char *weights_path;
    Safetensors weights; /* `by_name` is NULL if there is no file */
    VEC(Param *) absent; /* the params without data */
    VEC(ParamKind) absent_kinds;
} Reader;

bool looks_like_pgir(Bytes file) {
    Arena *arena = arena_create();
    if (file.size > SNIFFED_BYTES) file.size = SNIFFED_BYTES;
    Scanner s = scanner_create(arena, "", file, NULL);
    /* Beyond these, it is a text with a mistake at its start, unless it is JSON or binary. */
    bool is_text = scan_sees(&s, "pgir") || scan_sees(&s, "weights") || scan_sees(&s, "param") ||
                   scan_sees(&s, "func") || (!scan_sees(&s, "{") && strstr(s.start, "func @"));
    arena_destroy(arena);
    return is_text;
}

static void move_errors(Diag *to, Diag *from, const char *location) {
    const char *line = from->text;
    for (const char *end = strchr(line, '\n'); end; line = end + 1, end = strchr(line, '\n'))
        diag_error(to, "%s: %.*s", location, (int)(end - line), line);
    *from = (Diag){0};
}

void locate_errors(Parser *p, const char *place) {
    if (diag_ok(builder_diag(p->b))) return;
    move_errors(p->s->diag, builder_diag(p->b), scan_location(p->s, place));
    if (p->s->diag->count >= MOST_ERRORS) scan_stop(p->s);
}

static void parse_version(Parser *p) {
    const char *place = p->s->at;
    if (!scan_accept(p->s, "pgir")) return;
    int64_t version = parse_integer(p);
    if (version < 1 || version > PGIR_VERSION)
        scan_error(p->s, place, "expected pgir version %d, found %lld%s", PGIR_VERSION,
                   (long long)version, version < 1 ? "" : ", which needs a newer pgc");
}

/* ---- Params ---- */

/* The file that several texts share lies beside them. */
static const char *parse_shared_path(Reader *r) {
    Scanner *s = r->p.s;
    const char *place = s->at, *name = scan_string(s, "a file name");
    if (strchr(name, '/')) scan_error(s, place, "expected a file name without a folder");
    return path_join(r->p.scratch, path_directory(r->p.scratch, s->path), name);
}

static void open_weights(Reader *r) {
    Scanner *s = r->p.s;
    const char *place = s->at;
    bool has_line = scan_accept(s, "weights"), has_fingerprint = has_line && !scan_sees(s, "\"");
    r->weights_path =
        has_line && !has_fingerprint ? parse_shared_path(r) : weights_path(r->p.scratch, s->path);
    uint64_t expected = 0;
    /* Sixteen hex digits are how the bits of an f64 are written. */
    if (has_fingerprint) element_parse(s, &(Tensor){.dtype = F64, .data = &expected}, 0);

    const char *given = r->options->params;
    if (given) r->weights_path = given;
    if (s->failed || (!given && !is_file(r->weights_path))) return;
    if (!safetensors_read(program_arena(r->p.program), r->weights_path, &r->weights, s->diag))
        scan_stop(s);
    if (s->failed || given || !has_fingerprint) return;
    uint64_t found = weights_fingerprint(&r->weights);
    if (found != expected)
        scan_error(s, place,
                   "expected weights with the fingerprint 0x%016llx, found 0x%016llx in %s; to use "
                   "them all the same, name them with --params",
                   (unsigned long long)expected, (unsigned long long)found, r->weights_path);
}

/* Data in the text gives way only to a file that the user named. */
static void take_stored_data(Reader *r, const char *name, const char *key, Tensor *tensor) {
    if (!r->weights.by_name || (tensor->data && !r->options->params)) return;
    const Tensor *stored = safetensors_find(&r->weights, key ? key : name);
    if (!stored && r->options->params) stored = safetensors_find(&r->weights, name);
    if (stored && type_equal(tensor_type(stored), tensor_type(tensor)))
        tensor->data = stored->data;
    else if (stored || (!tensor->data && !r->options->random_params))
        diag_error(builder_diag(r->p.b), "param '%s': expected %s in %s, found %s", name,
                   type_string(r->p.scratch, tensor_type(tensor)), r->weights_path,
                   stored ? type_string(r->p.scratch, tensor_type(stored)) : "no such tensor");
}

static const char *scan_new_param(const Parser *p) {
    const char *place = p->s->at, *name = scan_name(p->s, '@', "a name such as @w");
    if (program_find_param(p->program, name))
        scan_error(p->s, place, "param @%s is already declared", name);
    scan_expect(p->s, ":");
    return name;
}

typedef VEC(Param *) Params;

static Params parse_parts(const Parser *p) {
    Params parts = {0};
    Map *seen = map_create(p->scratch);
    do {
        const char *place = p->s->at, *name = scan_name(p->s, '@', "a name such as @w");
        Param *part = program_find_param(p->program, name);
        const char *obstacle = map_get(seen, name) ? "it is named twice" : "it is not declared";
        if (part && !map_get(seen, name))
            obstacle = coalescing_obstacle(part, parts.count ? parts.items[0] : part);
        if (obstacle) scan_error(p->s, place, "@%s cannot be a part: %s", name, obstacle);
        map_put(seen, name, part);
        VEC_PUSH(p->scratch, &parts, part);
    } while (!p->s->failed && scan_accept(p->s, ","));
    return parts;
}

static void parse_coalesced_param(Parser *p) {
    enum { WIDEST_ROW = 1 << 16 };
    const char *name = scan_new_param(p), *place = p->s->at;
    Tensor declared = parse_tensor_type(p);
    int64_t width = declared.shape.count == 2 ? declared.shape.at[1] : 0;
    if (width < 1 || width > WIDEST_ROW)
        scan_error(p->s, place, "expected rows of 1 to %d elements", WIDEST_ROW);
    scan_expect(p->s, "of");
    Params parts = parse_parts(p);
    if (p->s->failed) return;
    const Param *whole = program_coalesce_params(p->program, name, parts.items, parts.count, width);
    Type type = tensor_type(param_tensor(whole));
    if (!type_equal(type, tensor_type(&declared)))
        scan_error(p->s, place, "expected %s for these parts", type_string(p->scratch, type));
}

static void parse_param(Reader *r) {
    Parser *p = &r->p;
    ParamKind kind = PARAM_CONSTANT;
    if (scan_accept(p->s, "bound"))
        kind = PARAM_BOUND;
    else if (scan_accept(p->s, "prepared"))
        kind = PARAM_PREPARED;
    else if (scan_accept(p->s, "trainable"))
        kind = PARAM_TRAINABLE;
    else if (scan_accept(p->s, "state"))
        kind = PARAM_STATE;
    else if (scan_accept(p->s, "frozen"))
        kind = PARAM_FROZEN;
    const char *place = p->s->at, *name = scan_new_param(p);
    Tensor tensor = parse_tensor_type(p);
    if (kind != PARAM_PREPARED && scan_accept(p->s, "="))
        elements_parse(p->s, program_arena(p->program), &tensor);
    const char *key = scan_accept(p->s, "stored") ? scan_string(p->s, "a key") : NULL;
    if (p->s->failed) return;
    if (kind != PARAM_PREPARED) take_stored_data(r, name, key, &tensor);
    locate_errors(p, place);

    bool is_absent = kind != PARAM_PREPARED && !tensor.data;
    /* Without data it must not be folded, but a `store` may name it. */
    bool waits = is_absent && kind != PARAM_TRAINABLE && kind != PARAM_STATE;
    Param *param = program_add_param(p->program, name, waits ? PARAM_BOUND : kind, tensor);
    if (!is_absent) return;
    VEC_PUSH(p->scratch, &r->absent, param);
    VEC_PUSH(p->scratch, &r->absent_kinds, kind);
}

static bool fill_absent_params(const Reader *r, Diag *diag) {
    if (!r->absent.count) return true;
    if (!r->options->random_params)
        return diag_error(diag,
                          "expected the data of param '%s' in %s, found no such file; name the "
                          "weights with --params, or make some up with --random-params",
                          param_name(r->absent.items[0]), r->weights_path);
    for (int i = 0; i < r->absent.count; i++) param_set(r->absent.items[i], PARAM_BOUND, NULL);
    if (!fill_random_params(r->p.program, r->options->seed, diag)) return false;
    for (int i = 0; i < r->absent.count; i++) {
        Param *param = r->absent.items[i];
        param_set(param, r->absent_kinds.items[i], param_tensor(param)->data);
    }
    program_refresh_facts(r->p.program);
    return true;
}

/* ---- Functions ---- */

/* The options are for the entry function, so its name must be known before it is read. This looks
 * ahead with a copy of the scanner, and leaves errors for the real reading to find. */
static const char *find_entry(Scanner s) {
    Diag ignored = {0};
    s.diag = &ignored;
    const char *first = "";
    while (!scan_at_end(&s)) {
        if (scan_accept(&s, "func")) {
            const char *name = scan_name(&s, '@', "");
            if (strcmp(name, "run") == 0) return name;
            if (!*first && strcmp(name, "prepare") != 0 && strcmp(name, "init") != 0) first = name;
        } else {
            scan_skip_group(&s);
        }
    }
    return first;
}

static void parse_program(Reader *r) {
    static const LoadOptions no_options;
    Parser *p = &r->p;
    parse_version(p);
    open_weights(r);
    const char *entry = find_entry(*p->s);
    while (!scan_at_end(p->s)) {
        if (scan_accept(p->s, "param")) {
            if (scan_accept(p->s, "coalesced"))
                parse_coalesced_param(p);
            else
                parse_param(r);
            continue;
        }
        bool is_cached = scan_accept(p->s, "cached");
        if (!scan_accept(p->s, "func")) scan_expected(p->s, "'param' or 'func'");
        const char *place = p->s->at, *name = scan_name(p->s, '@', "a name such as @run");
        if (program_find_function(p->program, name))
            scan_error(p->s, place, "function @%s is already defined", name);
        if (program_function_count(p->program) == MAX_FUNCTIONS)
            scan_error(p->s, place, "too large: expected at most %d functions", MAX_FUNCTIONS);
        if (p->s->failed) return;
        Function *function = program_add_function(p->program, name);
        if (is_cached) function_set_cached(function);
        parse_function(p, function, strcmp(name, entry) == 0 ? r->options : &no_options);
    }
    if (!program_entry(p->program)) scan_expected(p->s, "a function to run, such as 'func @run'");
}

/* Those that have results: an `=` that follows the name of a value. */
static size_t count_ops(Bytes file) {
    size_t count = 0;
    bool follows_value = false;
    for (const unsigned char *at = file.data; at < file.data + file.size; at++) {
        count += follows_value && *at == '=';
        follows_value = *at == '%' || (follows_value && *at != '=' && *at != '{' && *at != '\n');
    }
    return count;
}

Program *read_pgir(Arena *arena, const char *path, Bytes file, const LoadOptions *options,
                   Diag *diag) {
    if (!check_limit(count_ops(file), MAX_TEXT_OPS, "ops", diag)) {
        diag_context(diag, "%s", path);
        return NULL;
    }
    int earlier_errors = diag->count;
    Arena *scratch = arena_create();
    Diag *unlocated = NEW(scratch, Diag);
    Scanner s = scanner_create(scratch, path, file, diag);
    Program *program = program_create(arena);
    program_use_ops(program, options->ops);
    Reader r = {{&s, scratch, program, builder_create(program, unlocated)}, options};
    parse_program(&r);
    /* A plan in the text was made for other sizes or outputs. */
    if (options->shapes.count || options->values.count || options->fetches.count)
        drop_memory_plan(program);
    if (diag->count == earlier_errors &&
        !(fill_absent_params(&r, unlocated) && program_verify(program, unlocated)))
        move_errors(diag, unlocated, path);
    arena_destroy(scratch);
    return diag->count == earlier_errors ? program : NULL;
}
