/* A launcher's output, through its labels and the search for a greeting. Where reads end must not matter. */
#include "backend/protocol/protocol.h"
#include "backend/transport/link.h"
#include "backend/transport/ways/launcher/labels.h"

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size);

enum {
    TASKS = 3,
    LINE_SIZE = 16,
};

static void receive(guint index, const char *bytes, gsize length, gpointer links)
{
    if (index < TASKS)
        link_receive((Link *)links + index, bytes, length);
}

static char *lines_when_read_by(gsize piece, const guint8 *data, gsize size, Task *owner)
{
    Link links[TASKS] = {{.owner = owner}, {.owner = owner}, {.owner = owner, .agent = "/agent"}};
    Labels labels = {.line_size = LINE_SIZE, .emit = receive, .data = links};
    for (gsize at = 0; at < size; at += piece)
        labels_feed(&labels, (const char *)data + at, MIN(piece, size - at));
    GString *lines = g_string_new(NULL);
    for (Link *link = links; link < links + TASKS; link++) {
        gsize length;
        for (const char *line; link->address && (line = link_take_line(link, &length));)
            g_string_append_printf(lines, "%s %zu %s\n", link->address, length, line);
        link_reset(link);
    }
    return g_string_free(lines, FALSE);
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size)
{
    /* The seeds cannot know this build's name. */
    g_autoptr(GString) stream = g_string_new_len((const char *)data, (gssize)size);
    g_string_replace(stream, "BUILD", protocol_build, 0);
    data = (const guint8 *)stream->str;
    size = stream->len;
    Loop *loop = loop_new();
    Task owner;
    task_init(&owner, loop, NULL, NULL);
    g_autofree char *whole = lines_when_read_by(size + 1, data, size, &owner);
    g_autofree char *in_pieces = lines_when_read_by(3, data, size, &owner);
    g_assert_cmpstr(whole, ==, in_pieces);
    task_clear(&owner);
    loop_free(loop);
    return 0;
}
