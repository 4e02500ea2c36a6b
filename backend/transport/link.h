/* A link is one try at an agent on one host by one way. The way moves its bytes; the link finds the
 * greeting among whatever the login prints, and cuts the rest into lines. */
#pragma once

#include "backend/transport/io/loop.h"
#include "backend/transport/route.h"

typedef struct Link Link;

typedef enum {
    FAULT_NONE,
    FAULT_UNREACHABLE, /* nothing answers there */
    FAULT_BUSY,        /* the server sheds load: try again shortly */
    FAULT_REFUSED,     /* the login, as it is likely to be on every node */
    FAULT_UNTRIED,     /* left, because another node refused */
    FAULT_UNSUITED,    /* the settings for this host ask for another way */
    FAULT_HOST_KEY,    /* changed or revoked */
    FAULT_AGENT,       /* the way works, but the agent did not start */
    FAULT_HOPELESS,    /* no other way would help */
    FAULT_OTHER,
} Fault;

/* Both SSH ways tell of host keys in the same words. */
#define REASON_KEY_CHANGED                                                                                   \
    "its host key has changed, so SSH is not used: ask the site why, then see ssh-keygen -R"
#define REASON_KEY_REVOKED "its host key is revoked, so SSH is not used: tell the site"
#define REASON_KEY_UNKNOWN                                                                                   \
    "its host key is not known: log in once with ssh, or set StrictHostKeyChecking accept-new"

/* A way in. None of its callbacks blocks; each answers through link_receive and link_fail. */
typedef struct {
    const char *name;
    guint starts_per_core; /* links that may be logging in at once; 0 for any number */
    guint files;           /* descriptors that a link holds */
    gboolean scouted;      /* a try is dear: one node goes first until the way is known to work */
    gboolean login_shell;  /* the user's start-up files run before the agent */

    /* What its links share. Both may be NULL. */
    gpointer (*shared_new)(Loop *loop);
    void (*shared_free)(gpointer shared);

    void (*open)(Link *link);
    void (*send)(Link *link, GBytes *bytes);
    void (*close)(Link *link);
} Way;

extern const Way way_local, way_libssh2, way_ssh_client, way_launcher;

struct Link {
    /* Set before it is opened, and borrowed. */
    const Way *way;
    gpointer shared;
    Task *owner; /* woken by every change */
    const char *host;
    const Route *route;
    const char *agent; /* its path on the node; NULL if it travels */
    gboolean insists;  /* on that path, even inside a job and on a shared file system */
    gint64 patience;   /* how long a healthy node may take over one step, in microseconds */
    gboolean first;    /* nothing else was tried on this host */
    gboolean optional; /* may end as FAULT_UNTRIED */

    /* The way's. */
    gpointer state;
    const char *awaiting; /* what it waits for, as static text; NULL for the agent */
    gboolean held;        /* greeted or not, it cannot be used yet */

    /* What has come of it. */
    char *place; /* the node's names, once its command has said that it starts */
    gboolean wants_agent;
    char *address; /* set by the greeting */
    Fault fault;
    char *reason;
    char *last_words; /* the last line before the greeting */

    GString *inbox; /* NULL while empty */
    gsize taken;    /* bytes of the inbox that were handed out */
    gsize searched; /* bytes of it known to hold no further newline */
    gsize preamble; /* bytes that came before the greeting */
};

void link_receive(Link *link, const char *bytes, gsize length);

/* The first fault stands. Lines received before it can still be taken. */
void link_fail(Link *link, Fault fault, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The agent's command has ended. `status` is as a shell gives it, or negative if not known. */
void link_fail_ended(Link *link, int status, const char *complaints);

/* Its command has said that it starts, on the node of these names. */
void link_note_start(Link *link, const char *place);

/* Why nothing has come of it within `seconds`. The caller frees. */
char *link_describe_silence(const Link *link, double seconds);

/* The next whole line, valid until the next call on this link; NULL if there is none. */
const char *link_take_line(Link *link, gsize *length);

/* Forgets all that has come, for a way that starts its command anew. */
void link_reset(Link *link);

/* The last line of `text` that is not blank, cut to a length fit for a message. The caller frees. */
char *last_line(const char *text);
