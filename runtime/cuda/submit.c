/* Submitting a stretch: kernel by kernel the first time, and as one graph when it comes again.
 *
 * A graph is found by the stretch's whole contents, so it can never be out of date. It is built
 * node by node: capturing a stream would forbid other threads to wait for the device meanwhile. */
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda/stream.h"

/* As the driver takes them; NULL if the launcher fails. */
static void **parameters_of(Launcher *launcher, Command *command) {
    List *list = &launcher->queue->pointers;
    list->size = 0;
    void **pointers =
        (void **)pgc_list_add(launcher, list, command->parameter_count * sizeof(void *));
    for (size_t i = 0; pointers && i < command->parameter_count; i++)
        pointers[i] = &command->parameters[i];
    return pointers;
}

static bool launch_command(Launcher *launcher, Command *command) {
    void **parameters = parameters_of(launcher, command);
    return parameters && QUEUE_CALL(launcher, cuLaunchKernel, command->function, command->blocks, 1,
                                    1, command->threads, 1, 1, command->shared_bytes,
                                    launcher->queue->options.stream, parameters, NULL);
}

static void launch_each(Launcher *launcher) {
    FOR_EACH_COMMAND (command, launcher->queue->commands)
        if (!launch_command(launcher, command)) return;
}

/* ---- Profiles ---- */

static bool record_event(Launcher *launcher, size_t index) {
    List *events = &launcher->queue->events;
    if (index == events->size / sizeof(DriverEvent)) {
        DriverEvent *made = (DriverEvent *)pgc_list_add(launcher, events, sizeof(DriverEvent));
        if (!made) return false;
        if (!QUEUE_CALL(launcher, cuEventCreate, made, 0)) {
            events->size -= sizeof(DriverEvent);
            return false;
        }
    }
    return QUEUE_CALL(launcher, cuEventRecord, ((DriverEvent *)events->data)[index],
                      launcher->queue->options.stream);
}

/* A kernel's time runs from the end of the one before. */
static void launch_and_time_each(Launcher *launcher) {
    Queue *queue = launcher->queue;
    size_t count = 0;
    if (!record_event(launcher, count++)) return;
    FOR_EACH_COMMAND (command, queue->commands)
        if (!launch_command(launcher, command) || !record_event(launcher, count++)) return;
    if (!QUEUE_CALL(launcher, cuStreamSynchronize, queue->options.stream)) return;
    const DriverEvent *event = (const DriverEvent *)queue->events.data;
    FOR_EACH_COMMAND (command, queue->commands) {
        float milliseconds = 0;
        if (!QUEUE_CALL(launcher, cuEventElapsedTime, &milliseconds, event[0], event[1])) return;
        if (command->site != NO_SITE)
            pgc_count_launch(launcher, command->site, 1e-3 * (double)milliseconds, 0, 0);
        event++;
    }
}

/* ---- Graphs ---- */

static bool add_nodes(Launcher *launcher, DriverGraph graph) {
    DriverNode last = NULL;
    FOR_EACH_COMMAND (command, launcher->queue->commands) {
        DriverLaunch launch = {command->function,
                               {command->blocks, 1, 1},
                               {command->threads, 1, 1},
                               command->shared_bytes,
                               parameters_of(launcher, command)};
        DriverNode node = NULL;
        if (!launch.parameters || !QUEUE_CALL(launcher, cuGraphAddKernelNode, &node, graph,
                                              last ? &last : NULL, last ? 1 : 0, &launch))
            return false;
        last = node;
    }
    return true;
}

static void capture(Launcher *launcher, Stretch *stretch) {
    const List *commands = &launcher->queue->commands;
    stretch->commands.size = 0;
    void *copy = pgc_list_add(launcher, &stretch->commands, commands->size);
    DriverGraph graph = NULL;
    if (!copy || !QUEUE_CALL(launcher, cuGraphCreate, &graph, 0)) return;
    memcpy(copy, commands->data, commands->size);
    DriverExecutable made = NULL;
    if (add_nodes(launcher, graph) &&
        QUEUE_CALL(launcher, cuGraphInstantiateWithFlags, &made, graph, 0))
        stretch->graph = made;
    QUEUE_CALL(launcher, cuGraphDestroy, graph);
}

/* The driver keeps a graph that is still running until it has finished. */
static void forget(Launcher *launcher, Stretch *stretch) {
    if (stretch->graph) QUEUE_CALL(launcher, cuGraphExecDestroy, stretch->graph);
    free(stretch->commands.data);
    *stretch = (Stretch){0};
}

static uint64_t hash_of(const List *commands) {
    uint64_t hash = 0, word = 0;
    for (size_t i = 0; i < commands->size; i += sizeof word) {
        memcpy(&word, commands->data + i, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15U;
    }
    return hash;
}

static bool is_same(const Stretch *stretch, uint64_t hash, const List *commands) {
    if (!stretch->last_use || stretch->hash != hash) return false;
    return !stretch->graph || (stretch->commands.size == commands->size &&
                               !memcmp(stretch->commands.data, commands->data, commands->size));
}

/* NULL if the stretch is new. It then takes the place of the one that has gone unused longest. */
static Stretch *recall(Launcher *launcher) {
    Queue *queue = launcher->queue;
    uint64_t hash = hash_of(&queue->commands);
    Stretch *oldest = queue->stretches;
    for (Stretch *stretch = oldest; stretch < queue->stretches + queue->stretch_count; stretch++) {
        if (is_same(stretch, hash, &queue->commands)) {
            stretch->last_use = ++queue->uses;
            return stretch;
        }
        if (stretch->last_use < oldest->last_use) oldest = stretch;
    }
    forget(launcher, oldest);
    *oldest = (Stretch){hash, ++queue->uses};
    return NULL;
}

static bool is_one_command(const List *commands) {
    const Command *first = (const Command *)commands->data;
    return commands->size == sizeof(Command) + first->parameter_count * sizeof(uint64_t);
}

static void launch_stretch(Launcher *launcher) {
    const Queue *queue = launcher->queue;
    bool wants_graph = !queue->options.no_graphs && !is_one_command(&queue->commands);
    Stretch *known = wants_graph ? recall(launcher) : NULL;
    if (known && !known->graph) capture(launcher, known);
    if (launcher->status != PGC_OK) return;
    if (known)
        QUEUE_CALL(launcher, cuGraphLaunch, known->graph, queue->options.stream);
    else
        launch_each(launcher);
}

/* After a failed check too, since one of these commands may fail an earlier one. */
void pgc_queue_submit(Launcher *launcher) {
    List *commands = &launcher->queue->commands;
    if (commands->size && launcher->status == PGC_OK)
        (launcher->profile ? launch_and_time_each : launch_stretch)(launcher);
    commands->size = 0;
}

void pgc_forget_stretches(Launcher *launcher) {
    Queue *queue = launcher->queue;
    bool has_entered = pgc_stream_enter(launcher);
    for (size_t i = 0; i < queue->stretch_count; i++) forget(launcher, &queue->stretches[i]);
    for (size_t i = 0; i < queue->events.size / sizeof(DriverEvent); i++)
        QUEUE_CALL(launcher, cuEventDestroy, ((DriverEvent *)queue->events.data)[i]);
    free(queue->events.data);
    if (has_entered) pgc_stream_leave(launcher);
}
