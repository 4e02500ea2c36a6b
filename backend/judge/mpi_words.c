#include "backend/judge/mpi_words.h"

#include "backend/model/calls.h"
#include "rmgr/base/text.h"

enum {
    RANGES_SHOWN = 6,
};

void words_ranks(GString *text, const RankSet *ranks)
{
    g_autofree char *numbers = rankset_format_brief(ranks, RANGES_SHOWN);
    g_string_append_printf(text, "rank%s %s", text_plural(rankset_count(ranks)), numbers);
}

void words_communicator(GString *text, const Communicator *communicator)
{
    if (communicator->is_group) {
        group_append_name(text, communicator);
        return;
    }
    if (communicator->name) {
        const char *quote = g_str_has_prefix(communicator->name, "MPI_COMM_") ? "" : "\"";
        g_string_append_printf(text, "%s%s%s", quote, communicator->name, quote);
        return;
    }
    const char *kind = communicator->remote ? "intercommunicator" : "communicator";
    if (communicator->context == VALUE_UNKNOWN)
        g_string_append_printf(text, "an unnamed %s of ", kind);
    else
        g_string_append_printf(text, "%s %" G_GINT64_FORMAT " of ", kind, communicator->context);
    if (!communicator->remote) {
        words_ranks(text, communicator->members);
        return;
    }
    g_autoptr(RankSet) local = rankset_without(communicator->members, communicator->remote);
    const gboolean local_first = rankset_first(local) < rankset_first(communicator->remote);
    words_ranks(text, local_first ? local : communicator->remote);
    words_ranks(g_string_append(text, " with "), local_first ? communicator->remote : local);
}

void words_envelope(GString *text, gint32 tag, const Communicator *communicator)
{
    if (tag != VALUE_UNKNOWN)
        g_string_append_printf(text, tag == VALUE_ANY ? ", any tag" : ", tag %d", tag);
    if (communicator)
        words_communicator(g_string_append(text, ", on "), communicator);
}

/* The function by which a script has entered the library that calls MPI for it, such as H5Fflush; or NULL. */
static const Frame *library_entry(const Stack *stack)
{
    const Frame *entry = stack->call && stack->call > stack->frames ? stack->call - 1 : NULL;
    if (!entry || entry->role != ROLE_SYSTEM || !entry->module || !g_str_has_prefix(entry->module, "lib") ||
        call_library(entry->module) != LIBRARY_OTHER || call_library(stack->call->module) != LIBRARY_MPI)
        return NULL;
    while (entry > stack->frames && g_strcmp0(entry[-1].module, entry->module) == 0)
        entry--;
    return g_str_equal(frame_symbol(entry), "??") ? NULL : entry;
}

void words_place(GString *text, const Rank *rank)
{
    const Frame *frame = rank->look.stack ? rank->look.stack->user : NULL;
    g_autofree char *place = frame ? frame_place(frame) : NULL;
    const Frame *entry = frame && frame->line ? library_entry(rank->look.stack) : NULL;
    if (rank->look.marks & MARK_DELEGATED && rank->look.wait_detail)
        g_string_append_printf(text, " (in %s)", rank->look.wait_detail);
    else if (entry)
        g_string_append_printf(text, " (inside %s, %s)", entry->function, place);
    else if (frame && frame->line)
        g_string_append_printf(text, " (%s)", place);
    else if (frame && !g_str_equal(frame->function, "??"))
        g_string_append_printf(text, " (in %s)", frame->function);
}

const char *words_call_of(const Rank *rank)
{
    const Look *look = &rank->look;
    if (look->mpi && look->mpi->call)
        return look->mpi->call;
    return look->stack && look->stack->call ? look->stack->call->function : NULL;
}

void words_call(GString *text, const WaitGraph *graph, guint rank)
{
    const WaitSet *collective = wait_graph_collective(graph, rank);
    const gboolean counted = collective && collective->counts;
    const char *call = counted ? collective->call : words_call_of(step_rank(graph->step, rank));
    g_string_append(text, call ? call : "a call that could not be read");
    if (collective && collective->communicator) {
        const gint32 root = counted ? VALUE_UNKNOWN : wait_graph_state(graph, rank)->root;
        if (call && (g_str_has_prefix(call, "MPI_Wait") || g_str_has_prefix(call, "MPI_Test")))
            g_string_append(text, " for a nonblocking collective");
        if (root >= 0)
            g_string_append_printf(text, " with root %d", root);
        words_communicator(g_string_append(text, " on "), collective->communicator);
    }
    words_place(text, step_rank(graph->step, rank));
}

void words_ranks_in_call(GString *text, const WaitGraph *graph, const RankSet *ranks, const char *one,
                         const char *many)
{
    words_ranks(text, ranks);
    words_call(g_string_append(text, rankset_count(ranks) == 1 ? one : many), graph, rankset_first(ranks));
}

void words_collective(GString *text, const Collective *collective)
{
    g_string_append(text, collective->operation);
    if (collective->type && collective->shape)
        g_string_append_printf(text, " of %s%s", collective->type, collective->shape);
    if (collective->place)
        g_string_append_printf(text, " (%s)", collective->place);
}

void words_edge(GString *text, const WaitGraph *graph, guint rank, const Edge *edge)
{
    const MpiState *state = wait_graph_state(graph, rank);
    const Envelope *message = wait_graph_message(graph, rank, edge);
    g_string_append_printf(text, "rank %u waits in %s for ", rank, state->call);
    g_string_append_printf(text, wait_graph_set(graph, edge->to) ? "any rank" : "rank %u", edge->to);
    g_string_append(text, edge->kind == EDGE_SEND ? " to receive" : "");
    words_envelope(text, message->tag, mpi_state_communicator(state, message->communicator));
    words_place(text, step_rank(graph->step, rank));
}
