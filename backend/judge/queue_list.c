#include "backend/judge/queue_list.h"

#include "backend/judge/mpi_words.h"
#include "rmgr/base/text.h"

gboolean queues_are_unread(const MpiState *state)
{
    return !state || (state->obstacle && state->communicators->len == 0);
}

static char *describe_message(const Envelope *message)
{
    static const char *const kinds[ENVELOPE_KIND_COUNT] = {"receive     from", "send        to",
                                                           "unexpected  from"};
    GString *text = g_string_new(NULL);
    g_string_printf(text, "  %s ", kinds[message->kind]);
    if (message->peer >= 0)
        g_string_append_printf(text, "rank %d", message->peer);
    else
        g_string_append(text, message->peer == VALUE_ANY ? "any rank" : "an unknown rank");
    words_envelope(text, message->tag, NULL);
    if (message->bytes >= 0)
        g_string_append_printf(text, ", %" G_GINT64_FORMAT " byte%s", message->bytes,
                               text_plural(message->bytes != 1 ? 2 : 1));
    return g_string_free(g_string_append(text, message->awaited ? "; the call waits for it" : ""), FALSE);
}

/* A run of equal messages takes one line. */
static void add_messages(GPtrArray *lines, const GPtrArray *messages)
{
    for (guint first = 0, end = 1; first < messages->len; first = end++) {
        while (end < messages->len && g_str_equal(messages->pdata[end], messages->pdata[first]))
            end++;
        g_ptr_array_add(lines, g_strdup_printf(end - first > 1 ? "%s (%u times)" : "%s",
                                               (const char *)messages->pdata[first], end - first));
    }
}

static char *describe_communicator(const Communicator *communicator, gboolean is_empty)
{
    GString *text = g_string_new(communicator ? NULL : "on an unknown communicator");
    if (communicator)
        words_communicator(text, communicator);
    if (communicator && communicator->name)
        words_ranks(g_string_append(text, ", "), communicator->members);
    return g_string_free(g_string_append(text, is_empty ? ": no message" : ":"), FALSE);
}

static GStrv list_lines(const MpiState *state)
{
    g_autoptr(GPtrArray) by_communicator = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i <= state->communicators->len; i++)
        g_ptr_array_add(by_communicator, g_ptr_array_new_with_free_func(g_free));
    for (guint i = 0; i < state->messages->len; i++) {
        const Envelope *message = &g_array_index(state->messages, Envelope, i);
        g_ptr_array_add(by_communicator->pdata[message->communicator + 1], describe_message(message));
    }
    GPtrArray *lines = g_ptr_array_new();
    for (gint32 i = VALUE_UNKNOWN; i < (gint32)state->communicators->len; i++) {
        const Communicator *communicator = mpi_state_communicator(state, i);
        const GPtrArray *messages = by_communicator->pdata[i + 1];
        if (messages->len || (communicator && g_strcmp0(communicator->name, "MPI_COMM_SELF") != 0))
            g_ptr_array_add(lines, describe_communicator(communicator, messages->len == 0));
        add_messages(lines, messages);
    }
    if (state->obstacle && !queues_are_unread(state))
        g_ptr_array_add(lines, g_strconcat("not all was read: ", state->obstacle, NULL));
    else if (!state->queue_read && !queues_are_unread(state))
        g_ptr_array_add(lines, g_strdup("there may be more unexpected messages"));
    g_ptr_array_add(lines, NULL);
    return (GStrv)g_ptr_array_free(lines, FALSE);
}

static void entry_free(gpointer data)
{
    QueueEntry *entry = data;
    rankset_free(entry->ranks);
    g_free(entry->heading);
    g_strfreev(entry->lines);
    g_free(entry);
}

static QueueEntry *entry_new(const MpiState *state)
{
    char *heading = queues_are_unread(state) ? g_strconcat("not read: ", state->obstacle, NULL)
                    : state->call            ? g_strconcat("in ", state->call, NULL)
                                             : g_strdup("in no call that waits");
    const QueueEntry entry = {rankset_new(), heading, list_lines(state), state->messages->len > 0};
    return g_memdup2(&entry, sizeof entry);
}

static int messages_first(gconstpointer a, gconstpointer b)
{
    return (*(QueueEntry *const *)b)->has_messages - (*(QueueEntry *const *)a)->has_messages;
}

GPtrArray *queue_list(const Step *step, const RankSet *only)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(entry_free);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint number = 0; number < step->ranks->len; number++) {
        const Rank *rank = step_rank(step, number);
        if (!rank || !rank->look.mpi || rank->look.state == RANK_UNKNOWN ||
            (only && !rankset_contains(only, number)))
            continue;
        QueueEntry *entry = entry_new(rank->look.mpi);
        g_autofree char *lines = g_strjoinv("\n", entry->lines);
        g_autofree char *key = g_strconcat(entry->heading, "\n", lines, NULL);
        QueueEntry *same = g_hash_table_lookup(known, key);
        rankset_add((same ? same : entry)->ranks, number);
        if (same) {
            entry_free(entry);
        } else {
            g_hash_table_insert(known, g_steal_pointer(&key), entry);
            g_ptr_array_add(list, entry);
        }
    }
    g_ptr_array_sort(list, messages_first);
    return list;
}
