#include "tui/cli/padb/queues.h"

#include "backend/judge/queue_list.h"
#include "rmgr/base/text.h"
#include "tui/cli/padb/shapes.h"

static void append_value(GString *text, guint index, const char *label, gint64 value)
{
    g_string_append_printf(text, "msg%u: %s ", index, label);
    if (value >= 0)
        g_string_append_printf(text, "%" G_GINT64_FORMAT "\n", value);
    else
        g_string_append(text, value == VALUE_ANY ? "any\n" : "unknown\n");
}

static void append_messages(GString *text, const MpiState *state, gint32 communicator)
{
    static const char *const operations[ENVELOPE_KIND_COUNT] = {[ENVELOPE_SEND] = "0 (pending_send)",
                                                                [ENVELOPE_RECEIVE] = "1 (pending_receive)",
                                                                [ENVELOPE_UNEXPECTED] =
                                                                    "2 (unexpected_message)"};
    for (guint i = 0; i < state->messages->len; i++) {
        const Envelope *message = &g_array_index(state->messages, Envelope, i);
        if (message->communicator != communicator)
            continue;
        g_string_append_printf(text, "msg%u: Operation %s status 0 (pending)\n", i,
                               operations[message->kind]);
        append_value(text, i, "Rank global", message->peer);
        append_value(text, i, "Size desired", message->bytes);
        append_value(text, i, "tag desired", message->tag);
    }
}

static char *describe(const MpiState *state)
{
    GString *text = g_string_new(NULL);
    append_messages(text, state, VALUE_UNKNOWN);
    for (gint32 i = 0; i < (gint32)state->communicators->len; i++) {
        const Communicator *communicator = mpi_state_communicator(state, i);
        g_autofree char *name = text_printable(communicator->name ? communicator->name : "");
        g_string_append_printf(text, "comm%d: name: '%s'\ncomm%d: size: '%u'\n", i, name, i,
                               rankset_count(communicator->members));
        if (communicator->context >= 0)
            g_string_append_printf(text, "comm%d: id: '%" G_GINT64_FORMAT "'\n", i, communicator->context);
        append_messages(text, state, i);
    }
    g_autofree char *obstacle = queues_are_unread(state) ? text_printable(state->obstacle) : NULL;
    if (obstacle)
        g_string_append_printf(text, "not read: %s\n", obstacle);
    return g_string_free(text, FALSE);
}

void padb_format_queues(const Step *step, const RankSet *only, PadbShape shape, GString *out)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (guint number = 0; number < step->ranks->len; number++) {
        const Rank *rank = step_rank(step, number);
        const gboolean shown = rank && rank->look.mpi && rank->look.state != RANK_UNKNOWN &&
                               (!only || rankset_contains(only, number));
        g_ptr_array_add(texts, shown ? describe(rank->look.mpi) : NULL);
    }
    padb_format_texts(texts, shape == SHAPE_TREE ? SHAPE_COMPRESS : shape, out);
}
