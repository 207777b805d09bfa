/* Graphs, made node by node or captured from a stream. */
#include "tests/cuda/stand_in/driver/driver.h"

struct CUgraphNode_st {
    CUgraph graph;
    Work work;
    CUgraphNode *after;
    size_t after_count;
    bool is_placed;
};

struct CUgraph_st {
    Object object;
    VEC(CUgraphNode) nodes;
};

struct CUgraphExec_st {
    Object object;
    VEC(Work) steps;
};

static Work copy_work(Arena *arena, Work work) {
    if (work.kind == LAUNCH)
        work.launch.parameters = arena_copy(arena, work.launch.parameters, work.bytes);
    return work;
}

static CUgraphNode add_node(CUgraph graph, Work work, const CUgraphNode *after, size_t count) {
    Arena *arena = graph->object.arena;
    CUgraphNode node = NEW(arena, struct CUgraphNode_st);
    *node = (struct CUgraphNode_st){graph, work, NEW_ARRAY(arena, CUgraphNode, count), count};
    for (size_t i = 0; i < count; i++) node->after[i] = after[i];
    VEC_PUSH(arena, &graph->nodes, node);
    return node;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    ENTER(WORKING_CONTEXT);
    REQUIRE(!flags, INVALID_VALUE, "the flags must be 0");
    *graph = create_object(GRAPH, sizeof **graph, NULL);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    ENTER(INITIALISED);
    return destroy_handle(graph, GRAPH);
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                 size_t count, const CUDA_KERNEL_NODE_PARAMS *launch) {
    ENTER(WORKING_CONTEXT);
    TRY(check_handle(graph, GRAPH));
    for (size_t i = 0; i < count; i++)
        REQUIRE(after && after[i] && after[i]->graph == graph, INVALID_VALUE,
                "a dependency is not a node of this graph");
    Work work;
    TRY(describe_launch(graph->object.arena, launch, &work));
    *node = add_node(graph, work, after, count);
    return CUDA_SUCCESS;
}

/* ---- Running ---- */

static bool is_ready(CUgraphNode node) {
    for (size_t i = 0; i < node->after_count; i++)
        if (!node->after[i]->is_placed) return false;
    return !node->is_placed;
}

/* The newest node that may run goes first, so that a missing dependency shows. */
static void order_steps(CUgraphExec executable, CUgraph graph) {
    Arena *arena = executable->object.arena;
    CUgraphNode *nodes = graph->nodes.items;
    for (int i = 0; i < graph->nodes.count; i++) nodes[i]->is_placed = false;
    while (executable->steps.count < graph->nodes.count) {
        int next = graph->nodes.count - 1;
        while (!is_ready(nodes[next])) next--;
        nodes[next]->is_placed = true;
        VEC_PUSH(arena, &executable->steps, copy_work(arena, nodes[next]->work));
    }
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
    ENTER(WORKING_CONTEXT);
    TRY(check_handle(graph, GRAPH));
    REQUIRE(!flags, NOT_SUPPORTED, "unknown flags %#llx", flags);
    *executable = create_object(EXECUTABLE, sizeof **executable, NULL);
    order_steps(*executable, graph);
    counters.captures++;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    ENTER(INITIALISED);
    return destroy_handle(executable, EXECUTABLE);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    ENTER(WORKING_CONTEXT);
    TRY(check_own_handle(executable, EXECUTABLE));
    TRY(resolve_stream(&stream));
    stream->is_capture_broken = stream->capture;
    REQUIRE(!stream->capture, STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing");
    for (int i = 0; i < executable->steps.count; i++)
        TRY(submit(stream, &executable->steps.items[i]));
    counters.graph_launches++;
    return CUDA_SUCCESS;
}

/* ---- Capturing ---- */

CUresult cuStreamBeginCapture_v2(CUstream stream, unsigned mode) {
    ENTER(WORKING_CONTEXT);
    TRY(resolve_stream(&stream));
    CUcontext context = current_context();
    REQUIRE(stream != &context->default_stream, STREAM_CAPTURE_UNSUPPORTED,
            "the default stream cannot capture");
    REQUIRE(!stream->capture, ILLEGAL_STATE, "the stream is already capturing");
    stream->capture = create_object(GRAPH, sizeof *stream->capture, NULL);
    stream->is_capture_relaxed = mode == CU_STREAM_CAPTURE_MODE_RELAXED;
    stream->is_capture_broken = false;
    VEC_PUSH(context->arena, &context->capturing, stream);
    return CUDA_SUCCESS;
}

CUresult capture_work(CUstream stream, const Work *work) {
    REQUIRE(!stream->is_capture_broken, STREAM_CAPTURE_INVALIDATED, "the capture was spoilt");
    CUgraph graph = stream->capture;
    int count = graph->nodes.count;
    add_node(graph, copy_work(graph->object.arena, *work),
             count ? &graph->nodes.items[count - 1] : NULL, count > 0);
    return CUDA_SUCCESS;
}

CUresult check_captures(Hazard hazard) {
    CUcontext context = current_context();
    bool is_forbidden = false;
    for (int i = 0; i < context->capturing.count; i++) {
        CUstream stream = context->capturing.items[i];
        if (hazard == ALLOCATES ? !stream->is_capture_relaxed
                                : hazard == WAITS_FOR_ALL || stream->is_blocking)
            is_forbidden = stream->is_capture_broken = true;
    }
    if (!is_forbidden) return CUDA_SUCCESS;
    return MISTAKE(hazard == USES_DEFAULT_STREAM ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
                                                 : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                   "this is not allowed while a stream is capturing");
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    ENTER(CONTEXT);
    TRY(resolve_stream(&stream));
    REQUIRE(stream->capture, ILLEGAL_STATE, "the stream is not capturing");
    CUcontext context = current_context();
    CUstream *place = context->capturing.items;
    while (*place != stream) place++;
    *place = context->capturing.items[--context->capturing.count];
    *graph = stream->is_capture_broken ? NULL : stream->capture;
    if (!*graph) destroy_object(&stream->capture->object);
    stream->capture = NULL;
    REQUIRE(*graph, STREAM_CAPTURE_INVALIDATED, "the capture was spoilt");
    return CUDA_SUCCESS;
}
