#include "backend/transport/link.h"

#include "backend/protocol/protocol.h"
#include "backend/transport/bootstrap.h"

#include <string.h>
#include <sys/utsname.h>

enum {
    PREAMBLE_LIMIT = 1 << 20,
    QUOTE_LIMIT = 240,
};

char *last_line(const char *text)
{
    const char *end = text + strlen(text);
    while (end > text && g_ascii_isspace(end[-1]))
        end--;
    const char *newline = memrchr(text, '\n', (gsize)(end - text));
    const char *start = newline ? newline + 1 : text;
    return g_utf8_make_valid(start, MIN(end - start, QUOTE_LIMIT));
}

void link_fail(Link *link, Fault fault, const char *format, ...)
{
    if (link->fault)
        return;
    va_list arguments;
    va_start(arguments, format);
    link->reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    link->fault = fault;
    task_wake(link->owner);
}

void link_fail_ended(Link *link, int status, const char *complaints)
{
    g_autofree char *complaint = last_line(complaints);
    const char *words = *complaint || link->address || !link->last_words ? complaint : link->last_words;
    g_autoptr(GString) reason = g_string_new(link->address ? "the agent ended" : "the agent did not start");
    if (status > 128)
        g_string_append_printf(reason, " (%s)", g_strsignal(status - 128));
    else if (status > 0)
        g_string_append_printf(reason, " (exit code %d)", status);
    link_fail(link, FAULT_AGENT, "%s%s%s", reason->str, *words ? ": " : "", words);
}

char *link_describe_silence(const Link *link, double seconds)
{
    if (link->place && link->agent)
        return g_strdup_printf(
            "no answer within %gs from the start of %s: its file system may have stalled there", seconds,
            link->agent);
    if (link->last_words)
        return g_strdup_printf("the agent did not greet within %gs; the last output was: %s", seconds,
                               link->last_words);
    return g_strdup_printf("no answer from %s within %gs", link->awaiting ? link->awaiting : "the agent",
                           seconds);
}

static void hear_greeting(Link *link, const char *rest)
{
    g_auto(GStrv) words = g_strsplit(rest, " ", 4);
    if (g_strv_length(words) != 3 || g_ascii_strtoll(words[0], NULL, 10) != PROTOCOL_VERSION ||
        !g_str_equal(words[1], protocol_build))
        link_fail(link, FAULT_AGENT, "the agent is of another build than ranktop %s", protocol_build);
    else
        link->address = g_strdup(words[2]);
}

static void hear_want(Link *link, const char *processor)
{
    struct utsname here;
    uname(&here);
    if (g_str_equal(processor, here.machine))
        link->wants_agent = TRUE;
    else
        link_fail(link, FAULT_HOPELESS,
                  "its processor is %s, not %s: build ranktop-agent for it, and give its path there as the "
                  "`agent` setting",
                  processor, here.machine);
}

void link_note_start(Link *link, const char *place)
{
    g_free(link->place);
    link->place = g_strdup(place);
    link->awaiting = NULL;
}

static void hear_before_greeting(Link *link, const char *raw)
{
    g_autofree char *line = last_line(raw);
    if (g_str_has_prefix(line, PROTOCOL_GREETING " ")) {
        hear_greeting(link, line + strlen(PROTOCOL_GREETING " "));
    } else if (g_str_has_prefix(line, BOOTSTRAP_STARTS)) {
        link_note_start(link, line + strlen(BOOTSTRAP_STARTS));
    } else if (!link->agent && g_str_has_prefix(line, BOOTSTRAP_WANTS)) {
        hear_want(link, line + strlen(BOOTSTRAP_WANTS));
    } else if (g_str_has_prefix(line, BOOTSTRAP_FAILED)) {
        link_fail(link, FAULT_AGENT, "%s", line + strlen(BOOTSTRAP_FAILED));
    } else if (*line) {
        g_free(link->last_words);
        link->last_words = g_steal_pointer(&line);
    }
}

static void empty_inbox(Link *link)
{
    if (link->inbox)
        g_string_free(g_steal_pointer(&link->inbox), TRUE);
    link->taken = link->searched = 0;
}

/* Keeps only the unfinished line. */
static void compact_inbox(Link *link)
{
    if (link->taken == link->inbox->len) {
        empty_inbox(link);
        return;
    }
    g_string_erase(link->inbox, 0, (gssize)link->taken);
    link->taken = 0;
    link->searched = link->inbox->len;
}

const char *link_take_line(Link *link, gsize *length)
{
    if (!link->inbox)
        return NULL;
    char *line = link->inbox->str + link->taken;
    char *limit = link->inbox->str + link->inbox->len;
    char *end = memchr(link->inbox->str + link->searched, '\n', link->inbox->len - link->searched);
    *length = (gsize)((end ? end : limit) - line);
    if (*length > PROTOCOL_LINE_LIMIT) {
        link_fail(link, FAULT_OTHER, "the agent sent a line of more than %d MiB", PROTOCOL_LINE_LIMIT >> 20);
        empty_inbox(link);
        return NULL;
    }
    if (!end) {
        compact_inbox(link);
        return NULL;
    }
    *end = '\0';
    link->searched = link->taken += *length + 1;
    return line;
}

void link_receive(Link *link, const char *bytes, gsize length)
{
    if (link->fault)
        return;
    if (!link->inbox)
        link->inbox = g_string_sized_new(length);
    g_string_append_len(link->inbox, bytes, (gssize)length);
    task_wake(link->owner);

    gsize size;
    for (const char *line; !link->address && !link->fault && (line = link_take_line(link, &size));)
        hear_before_greeting(link, line);
    if ((!link->address || link->held) && (link->preamble += length) > PREAMBLE_LIMIT)
        link_fail(link, FAULT_AGENT, "more than %d MiB of output came instead of the agent's greeting",
                  PREAMBLE_LIMIT >> 20);
}

void link_reset(Link *link)
{
    empty_inbox(link);
    g_clear_pointer(&link->address, g_free);
    g_clear_pointer(&link->reason, g_free);
    g_clear_pointer(&link->place, g_free);
    g_clear_pointer(&link->last_words, g_free);
    link->fault = FAULT_NONE;
    link->wants_agent = FALSE;
    link->preamble = 0;
}
