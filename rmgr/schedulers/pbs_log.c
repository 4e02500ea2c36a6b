/* Follows the server's log, a file a day. No file stays open, since NFS shows new lines only to a new open.
 * The server starts a day's file with that day's first record and by its own clock, so the next file is
 * found by looking, never by the date. */
#include "rmgr/base/error.h"
#include "rmgr/schedulers/pbs.h"

enum {
    READ_SIZE = 4 << 20, /* for one call; a longer line is skipped */
    NAME_LENGTH = sizeof "YYYYMMDD" - 1,
    STAMP_LENGTH = sizeof "MM/DD/YYYY HH:MM:SS" - 1,
};

/* The fields of a line. The event code is of no use: its base differs between versions. */
enum {
    PART_TIME,
    PART_CODE,
    PART_SERVER,
    PART_CLASS,
    PART_OBJECT,
    PART_MESSAGE,
    PART_COUNT
};

typedef struct {
    const char *start; /* of the message */
    JobState state;
    const char *word;
    gboolean ends_if_waiting;
} Message;

static const Message messages[] = {
    {"Job Queued at request of", JOB_PENDING, "Q"},
    {"Job Run at request of", JOB_RUNNING, "R"},
    {"Job Rerun at request of", JOB_PENDING, "Q"},
    {"job signaled with suspend ", JOB_SUSPENDED, "S"},
    {"job signaled with resume ", JOB_RUNNING, "R"},
    {"job signaled with ", JOB_UNKNOWN, "signalled"},
    {"Job sent signal ", JOB_UNKNOWN, "signalled"},
    {"Job to be deleted at request of", JOB_UNKNOWN, "deleted", TRUE},
    {"Job deleted ", JOB_UNKNOWN, "deleted", TRUE},
    {"Exit_status=", JOB_TERMINATED, "F"},
};

/* Torque tells of a new job only so. OpenPBS has the same words, with a letter for the state. */
static const Message *torque_arrival(const char *text)
{
    static const Message queued = {NULL, JOB_PENDING, "Q"};
    static const Message held = {NULL, JOB_HELD, "H"};
    if (!g_str_has_prefix(text, "enqueuing into "))
        return NULL;
    if (strstr(text, ", state 2 "))
        return &held;
    return strstr(text, ", state 1 ") || strstr(text, ", state 3 ") ? &queued : NULL;
}

static const Message *find_message(const char *text)
{
    for (gsize i = 0; i < G_N_ELEMENTS(messages); i++)
        if (g_str_has_prefix(text, messages[i].start))
            return &messages[i];
    return torque_arrival(text);
}

static const char *text_after(const char *text, const char *lead)
{
    const char *found = strstr(text, lead);
    return found ? found + strlen(lead) : NULL;
}

static void read_details(LogRecord *record, const char *text, gboolean torque)
{
    const char *owner = text_after(text, ", owner = ");
    g_autoptr(GPtrArray) hosts = pbs_hosts(text_after(text, " on exec_vnode "));
    JobInfo spanned = {0};
    job_info_set_hosts(&spanned, hosts);
    record->nodes = spanned.nodes;
    record->user = owner ? g_strndup(owner, strcspn(owner, "@,")) : NULL;
    if (record->state != JOB_TERMINATED) {
        record->detail = g_strndup(text, strcspn(text, ","));
        char *where = strstr(record->detail, " on exec_vnode ");
        if (where)
            *where = '\0';
        return;
    }
    record->detail = pbs_ending(text_after(text, "Exit_status="), torque);
    record->state = record->detail ? JOB_ABORTED : JOB_TERMINATED;
}

static void add_record(GArray *records, const char *line)
{
    g_auto(GStrv) parts = g_strsplit(line, ";", PART_COUNT);
    if (g_strv_length(parts) < PART_COUNT || !g_str_equal(parts[PART_CLASS], "Job"))
        return;
    const char *job = parts[PART_OBJECT];
    const Message *message = find_message(g_strchomp(parts[PART_MESSAGE]));
    if (!message || !g_ascii_isdigit(*job) || strstr(job, "[]"))
        return;
    LogRecord record = {.job = g_strdup(job),
                        .alias = g_strndup(job, strcspn(job, ".")),
                        .state = message->state,
                        .ends_if_waiting = message->ends_if_waiting,
                        .native_state = g_strdup(message->word)};
    read_details(&record, parts[PART_MESSAGE], g_str_has_prefix(parts[PART_SERVER], "PBS_Server"));
    g_array_append_val(records, record);
}

/* "MM/DD/YYYY HH:MM:SS" as the number YYYYMMDDHHMMSS; 0 if the line has no time. */
static gint64 stamp_of(const char *line)
{
    static const guint8 order[] = {6, 7, 8, 9, 0, 1, 3, 4, 11, 12, 14, 15, 17, 18};
    if (strnlen(line, STAMP_LENGTH) < STAMP_LENGTH)
        return 0;
    gint64 stamp = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(order); i++) {
        if (!g_ascii_isdigit(line[order[i]]))
            return 0;
        stamp = stamp * 10 + g_ascii_digit_value(line[order[i]]);
    }
    return stamp;
}

/* Takes the whole lines of `text`, which starts at the cursor. `records` may be NULL. */
static void take_lines(LogCursor *cursor, char *text, gsize length, GArray *records)
{
    const char *newline = memrchr(text, '\n', length);
    const gsize taken = newline ? (gsize)(newline - text) + 1 : length / READ_SIZE * length;
    if (taken == 0)
        return;
    const gsize kept = MIN(taken, sizeof cursor->tail - 1);
    g_strlcpy(cursor->tail, text + taken - kept, kept + 1);
    cursor->offset += (goffset)taken;
    text[taken] = '\0';
    for (const char *line; (line = next_line(&text));) {
        const gint64 stamp = stamp_of(line);
        if (!stamp || (cursor->rereads && stamp < cursor->stamp))
            continue;
        cursor->rereads = FALSE;
        cursor->stamp = stamp;
        if (records)
            add_record(records, line);
    }
}

/* A crash of the server's host can leave a run of zero bytes. */
static GString *read_log(Io *io, const char *path, goffset offset, gsize most, goffset *size, GError **error)
{
    GString *bytes = io->read(io, path, offset, most, size, error);
    for (gsize i = 0; bytes && i < bytes->len; i++)
        if (!bytes->str[i])
            bytes->str[i] = '\n';
    return bytes;
}

/* Reads on in the cursor's file, and says whether it reached the end. */
static gboolean read_on(Io *io, LogCursor *cursor, GArray *records, gboolean *at_end, GError **error)
{
    const gsize known = strlen(cursor->tail);
    g_autoptr(GString) bytes =
        read_log(io, cursor->path, cursor->offset - (goffset)known, known + READ_SIZE, NULL, error);
    if (!bytes)
        return FALSE;
    if (!g_str_has_prefix(bytes->str, cursor->tail)) {
        *cursor = (LogCursor){.path = cursor->path, .stamp = cursor->stamp, .rereads = TRUE};
        return read_on(io, cursor, records, at_end, error);
    }
    *at_end = bytes->len - known < READ_SIZE;
    take_lines(cursor, bytes->str + known, bytes->len - known, records);
    return TRUE;
}

/* The oldest of the days' files after `day`; NULL if there is none. */
static const char *next_day(GStrv names, const char *day)
{
    const char *next = NULL;
    for (GStrv name = names; *name; name++)
        if (strlen(*name) == NAME_LENGTH && strspn(*name, "0123456789") == NAME_LENGTH &&
            strcmp(*name, day) > 0 && (!next || strcmp(*name, next) < 0))
            next = *name;
    return next;
}

static void move_to(LogCursor *cursor, const char *folder, const char *day)
{
    g_free(cursor->path);
    *cursor = (LogCursor){.path = g_build_filename(folder, day, NULL)};
}

static gboolean find_end(Io *io, const char *folder, GStrv names, LogCursor *cursor, GError **error)
{
    const char *newest = "0";
    for (GStrv name = names; *name; name++)
        if (next_day((char *[]){*name, NULL}, newest))
            newest = *name;
    g_autofree char *path = g_build_filename(folder, newest, NULL);
    goffset size = 0;
    g_autoptr(GString) nothing =
        strlen(newest) == NAME_LENGTH ? read_log(io, path, 0, 0, &size, error) : g_string_new(NULL);
    if (!nothing)
        return FALSE;
    move_to(cursor, folder, newest);
    cursor->offset = MAX(size - (64 << 10), 0);
    gboolean at_end = FALSE;
    return size == 0 || read_on(io, cursor, NULL, &at_end, error);
}

gboolean pbs_follow(Io *io, const char *folder, LogCursor *cursor, GArray *records, GError **error)
{
    /* The folder is listed first: a file is complete by the time the next one exists. */
    g_auto(GStrv) names = io->list(io, folder, error);
    if (!names || (!cursor->path && !find_end(io, folder, names, cursor, error)))
        return FALSE;
    while (TRUE) {
        g_autofree char *day = g_path_get_basename(cursor->path);
        const char *next = next_day(names, day);
        const gboolean there = g_strv_contains((const char *const *)names, day);
        gboolean at_end = TRUE;
        if (!there && !next)
            return fail(error, RANKTOP_ERROR_GONE, "there is no current log in %s", folder);
        if (there && !read_on(io, cursor, records, &at_end, error))
            return FALSE;
        if (!next || !at_end)
            return TRUE;
        move_to(cursor, folder, next);
    }
}
