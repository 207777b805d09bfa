/* A binary tree over time, in which node n has the children 2n and 2n + 1. */
#include "passes/memory/occupancy.h"

typedef struct Node {
    int next_free;   /* the first time by which all that start in the node have died */
    int64_t top_all; /* the highest end of those that are alive all through the node */
    int64_t top_any; /* the same, of those that were entered at this node or under it */
} Node;

struct Occupancy {
    Arena *arena;
    int length; /* a power of two; time t is node length + t */
    Node *nodes;
    Buffers *starting; /* by time */
};

/* A node, and its times [first, end). */
typedef struct Span {
    int node, first, end;
} Span;

static Span whole(const Occupancy *o) { return (Span){1, 0, o->length}; }

static Span half(Span span, int which) {
    int middle = span.first + (span.end - span.first) / 2;
    return (Span){2 * span.node + which, which ? middle : span.first, which ? span.end : middle};
}

static bool meets(const Buffer *b, Span span) {
    return b->first < span.end && b->last >= span.first;
}
static bool fills(const Buffer *b, Span span) {
    return b->first <= span.first && b->last >= span.end - 1;
}
static int64_t higher(int64_t a, int64_t b) { return a > b ? a : b; }

Occupancy *occupancy_create(Arena *arena, Buffers buffers) {
    Occupancy *o = NEW(arena, Occupancy);
    o->arena = arena;
    o->length = 1;
    for (int i = 0; i < buffers.count; i++)
        while (o->length <= buffers.items[i]->last) o->length *= 2;
    o->nodes = NEW_ARRAY(arena, Node, 2 * o->length);
    o->starting = NEW_ARRAY(arena, Buffers, o->length);
    return o;
}

static void raise_tops(Occupancy *o, Span span, const Buffer *buffer) {
    if (!meets(buffer, span)) return;
    Node *node = &o->nodes[span.node];
    node->top_any = higher(node->top_any, buffer->offset + buffer->size);
    if (fills(buffer, span)) {
        node->top_all = higher(node->top_all, buffer->offset + buffer->size);
        return;
    }
    for (int i = 0; i < 2; i++) raise_tops(o, half(span, i), buffer);
}

void occupancy_add(Occupancy *o, Buffer *buffer) {
    VEC_PUSH(o->arena, &o->starting[buffer->first], buffer);
    for (int node = o->length + buffer->first; node; node /= 2)
        if (o->nodes[node].next_free <= buffer->last) o->nodes[node].next_free = buffer->last + 1;
    raise_tops(o, whole(o), buffer);
}

static int list_in(const Occupancy *o, Span span, const Buffer *buffer, Buffer **list, int most) {
    if (!most || span.first > buffer->last || o->nodes[span.node].next_free <= buffer->first)
        return 0;
    if (span.node >= o->length) {
        Buffers starting = o->starting[span.first];
        int listed = 0;
        for (int i = 0; i < starting.count && listed < most; i++)
            if (starting.items[i]->last >= buffer->first) list[listed++] = starting.items[i];
        return listed;
    }
    int count = list_in(o, half(span, 0), buffer, list, most);
    return count + list_in(o, half(span, 1), buffer, list + count, most - count);
}

int occupancy_list(const Occupancy *o, const Buffer *buffer, Buffer **list, int most) {
    return list_in(o, whole(o), buffer, list, most);
}

static int64_t top_in(const Occupancy *o, Span span, const Buffer *buffer) {
    if (!meets(buffer, span)) return 0;
    const Node *node = &o->nodes[span.node];
    if (fills(buffer, span)) return node->top_any;
    return higher(node->top_all,
                  higher(top_in(o, half(span, 0), buffer), top_in(o, half(span, 1), buffer)));
}

int64_t occupancy_top(const Occupancy *o, const Buffer *buffer) {
    return top_in(o, whole(o), buffer);
}
