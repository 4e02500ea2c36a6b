/* What a transport tells its owner. */
#pragma once

#include <glib.h>

/* Called from the main loop, never from inside a transport_* call. They may call back in.
 * `host` is spelt as it was given to transport_open. */
typedef struct {
    /* An agent of this version has greeted. `address` names it in requests; `way` is static. */
    void (*ready)(const char *host, const char *address, const char *way, gpointer data);
    /* A whole line after the greeting, NUL-terminated, at most PROTOCOL_LINE_LIMIT bytes. */
    void (*line)(const char *host, const char *line, gsize length, gpointer data);
    /* Every way failed or missed the deadline, or the link broke. The host is closed, and may be reopened;
     * while a start of ours hangs there, it is then lost again at once. */
    void (*lost)(const char *host, const char *reason, gpointer data);
    /* Something that the user must learn even if another way works, such as a changed host key. */
    void (*warning)(const char *host, const char *message, gpointer data);
} TransportEvents;
