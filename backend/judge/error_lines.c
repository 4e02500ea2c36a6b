#include "backend/judge/error_lines.h"

#include "backend/judge/output_text.h"

#include <string.h>

enum {
    NEAR_LINES = 60,       /* before the end, for an error to be the last straw */
    TRACEBACK_REACH = 400, /* likewise: each rank may print its own */
    TRACEBACK_LINES = 200, /* the longest that is read */
    TRACEBACK_SHOWN = 9,
    LAST_SHOWN = 3,
};

/* A bare "error" is left out: solvers print theirs at every step. */
#define ERROR                                                                                                \
    "\\b(ERROR|FATAL|PANIC)\\b(?! *(=|: *[-+.\\d]+([eE][-+]?\\d+)? *$))|"                                    \
    "(^|: |\\] )([Ff]atal( error)?|[Ee]rror)(:(?! *[-+.\\d]+([eE][-+]?\\d+)? *$)| in | while | on proc)|"    \
    "terminate called|Assertion .{1,200} failed|command not found|: not found$|No such file or directory|"   \
    "Permission denied|Disk quota exceeded|No space left on device|Cannot allocate memory|[Oo]ut of memory|" \
    "Segmentation fault|Bus error|Illegal instruction|Floating point exception|Program received signal|"     \
    "forrtl: severe|Fortran runtime error|\\d Killed |double free|stack smashing|An error occurred in MPI_"
/* Launchers' own lines about the end, which tell nothing of its cause. */
#define AFTERMATH "^srun: error: \\S+ tasks? \\d|\\*\\*\\* (JOB|STEP) \\S+ ON|\\] HYDT?_"

#define TRACEBACK "Traceback (most recent call last):"
/* What a launcher raises when a rank has failed, and a rank when its peer has. */
#define CONSEQUENCE                                                                                          \
    "ChildFailedError|SignalException|CalledProcessError|ProcessExitedException|"                            \
    "Broken pipe|" OUTPUT_PEER_LOST

static const char *lines_before(const char *output, const char *at, guint count)
{
    at = output_line_start(output, at);
    for (; count > 0 && at > output; count--)
        at = output_line_start(output, at - 1);
    return at;
}

static gboolean names_exception(const char *line)
{
    const char *at = line;
    while (g_ascii_isalnum(*at) || *at == '_' || *at == '.')
        at++;
    return at > line && !g_ascii_isdigit(*line) && strchr(":\n", *at);
}

/* The lines from `heading` to its exception, which all have its launcher's label; NULL if it has none. */
static GPtrArray *read_traceback(const char *output, const char *heading)
{
    const char *start = output_line_start(output, heading);
    const gsize label = (gsize)(heading - start);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    const char *at = start;
    for (guint i = 0; i < TRACEBACK_LINES && *at; i++, at = output_next_line(at)) {
        if (strncmp(at, start, label) != 0)
            continue;
        const char *rest = at + label;
        const gboolean marks_only = strchr("\n", rest[strspn(rest, " ^~")]) != NULL;
        if (!marks_only && (at == start || !g_str_has_prefix(rest, TRACEBACK)))
            g_ptr_array_add(lines, output_copy_line(at));
        if (lines->len > 1 && names_exception(rest))
            return g_steal_pointer(&lines);
    }
    return NULL;
}

/* The last before `end` that is no mere consequence; else the first that is. */
static GPtrArray *choose_traceback(const char *output, const char *end)
{
    const char *from = lines_before(output, end, TRACEBACK_REACH);
    g_autoptr(GPtrArray) chosen = NULL;
    for (const char *at = from; (at = strstr(at, TRACEBACK)) && at < end; at = output_next_line(at)) {
        g_autoptr(GPtrArray) lines = read_traceback(output, at);
        const char *exception = lines ? lines->pdata[lines->len - 1] : NULL;
        if (!exception ||
            (output_find(exception, CONSEQUENCE) && (chosen || strstr(exception, "ChildFailed"))))
            continue;
        g_clear_pointer(&chosen, g_ptr_array_unref);
        chosen = g_steal_pointer(&lines);
    }
    return g_steal_pointer(&chosen);
}

static void add_traceback(const GPtrArray *traceback, GPtrArray *lines)
{
    const guint first = traceback->len > TRACEBACK_SHOWN + 2 ? traceback->len - TRACEBACK_SHOWN : 1;
    g_ptr_array_add(lines, g_strdup(traceback->pdata[0]));
    if (first > 1)
        g_ptr_array_add(lines, g_strdup("  ..."));
    for (guint i = first; i < traceback->len; i++)
        g_ptr_array_add(lines, g_strdup(traceback->pdata[i]));
}

/* The start of the first line from `from` to `end` that tells of an error, or NULL. */
static const char *find_error(const char *from, const char *end)
{
    g_autoptr(GRegex) error = output_pattern(ERROR);
    g_autoptr(GRegex) aftermath = output_pattern(AFTERMATH);
    for (const char *at = from; at < end; at = output_next_line(at)) {
        g_autoptr(GMatchInfo) match = NULL;
        int start = 0;
        if (!g_regex_match_full(error, at, end - at, 0, 0, &match, NULL))
            return NULL;
        g_match_info_fetch_pos(match, 0, &start, NULL);
        at = output_line_start(at, at + start);
        if (!g_regex_match_full(aftermath, at, output_next_line(at) - at, 0, 0, NULL, NULL))
            return at;
    }
    return NULL;
}

/* An indented line after an error is mostly its second half, as with C++'s what(). */
static void add_error(const char *line, GPtrArray *lines)
{
    const char *next = output_next_line(line);
    g_ptr_array_add(lines, output_copy_line(line));
    if (*next == ' ' && g_ascii_isalpha(next[strspn(next, " ")]))
        g_ptr_array_add(lines, output_copy_line(next));
}

gboolean error_lines_add(const char *output, const char *end, GPtrArray *lines)
{
    const char *before = *end ? output_line_start(output, end) : end;
    const char *near = lines_before(output, end, NEAR_LINES);
    g_autoptr(GPtrArray) traceback = choose_traceback(output, end);
    const char *first = find_error(output, traceback ? strstr(output, TRACEBACK) : before);
    const char *last = traceback || !first || first >= near ? NULL : find_error(near, before);
    if (first)
        add_error(first, lines);
    if (last)
        add_error(last, lines);
    if (traceback)
        add_traceback(traceback, lines);
    return first || traceback;
}

void error_lines_add_last(const char *output, const char *end, GPtrArray *lines)
{
    const guint place = lines->len;
    const char *at = *end ? output_line_start(output, end) : end;
    for (guint i = 0; i < NEAR_LINES && at > output && lines->len < place + LAST_SHOWN; i++) {
        at = output_line_start(output, at - 1);
        g_autofree char *line = output_copy_line(at);
        if (output_find(line, "[[:alnum:]]") && !output_find(line, AFTERMATH "|^srun: |^=   BAD"))
            g_ptr_array_insert(lines, (int)place, g_steal_pointer(&line));
    }
}
