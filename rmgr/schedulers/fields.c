#include "rmgr/schedulers/fields.h"

#include "rmgr/base/error.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/base/signals.h"

enum {
    LEAP_YEAR_GAP = 9,          /* years to look back for a 29 February */
    CLOCK_SLACK_SECONDS = 3600, /* by which a server's clock may be ahead */
};

Marker marker_draw(void)
{
    Marker marker;
    g_snprintf(marker.text, sizeof marker.text, "@%06x%06x@", g_random_int() >> 8, g_random_int() >> 8);
    return marker;
}

Rows rows_open(GString *output, const Marker *marker)
{
    return (Rows){.at = output->str, .end = output->str + output->len, .marker = marker->text};
}

/* memmem would be shorter, but sanitizers check its whole haystack on each call. */
static char *find_marker(const Rows *rows, char *at, gsize length)
{
    for (; (gsize)(rows->end - at) >= length; at++)
        if (*at == *rows->marker && memcmp(at, rows->marker, length) == 0)
            return at;
    return NULL;
}

gboolean rows_next(Rows *rows, char **fields, guint count)
{
    const gsize length = strlen(rows->marker);
    char *at = rows->at;
    for (guint i = 0; i < count; i++) {
        char *end = find_marker(rows, at, length);
        if (!end)
            return FALSE;
        *end = '\0';
        fields[i] = at;
        at = end + length;
    }
    char *newline = strrchr(fields[0], '\n');
    if (newline)
        fields[0] = newline + 1;
    rows->at = at;
    return TRUE;
}

gboolean rows_close(const Rows *rows, const char *program, GError **error)
{
    const char *rest = rows->at + strspn(rows->at, " \r\n");
    return rest == rows->end || fail(error, RANKTOP_ERROR_FAILED, "%s printed what was not asked for: '%.*s'",
                                     program, (int)MIN(strcspn(rest, "\n"), 80), rest);
}

char *next_line(char **at)
{
    char *line = *at;
    if (!*line)
        return NULL;
    char *end = line;
    while (*end && *end != '\n')
        end++;
    *at = *end ? end + 1 : end;
    *end = '\0';
    return line;
}

GStrv split_words(const char *text, const char *separators)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) parts = g_strsplit_set(text, separators, -1);
    for (GStrv part = parts; *part; part++)
        if (**part)
            g_strv_builder_add(words, *part);
    return g_strv_builder_end(words);
}

char *field_text(const char *field)
{
    return !field || g_strv_contains(WORDS("", "-", "(null)", "None", "none"), field) ? NULL
                                                                                      : g_strdup(field);
}

/* 1 to 12, or 0. The schedulers write English whatever the locale. */
static int month_of(const char *name)
{
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    for (gsize month = 0; month < 12; month++)
        if (strncmp(name, months + 3 * month, 3) == 0)
            return (int)month + 1;
    return 0;
}

gint64 field_local_time(const char *field)
{
    const int month = field ? month_of(field) : 0;
    if (!month)
        return 0;
    enum {
        DAY,
        HOUR,
        MINUTE,
        SECOND,
        YEAR,
        PART_COUNT
    };
    int parts[PART_COUNT] = {0};
    char *at = (char *)field + 3;
    for (int part = DAY; part < PART_COUNT; part++) {
        if (part != SECOND || *at == ':')
            parts[part] = (int)(g_ascii_strtoull(at + (*at == ':'), &at, 10) % 10000);
    }
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    const gint64 present = g_date_time_to_unix(now);
    const int latest = parts[YEAR] ? parts[YEAR] : g_date_time_get_year(now) + 1;
    for (int year = latest; year >= (parts[YEAR] ? latest : latest - LEAP_YEAR_GAP); year--) {
        g_autoptr(GDateTime) time = g_date_time_new(g_date_time_get_timezone(now), year, month, parts[DAY],
                                                    parts[HOUR], parts[MINUTE], parts[SECOND]);
        const gint64 seconds = time ? MAX(g_date_time_to_unix(time), 0) : 0;
        if (time && (parts[YEAR] || seconds <= present + CLOCK_SLACK_SECONDS))
            return parts[YEAR] ? seconds : MIN(seconds, present);
    }
    return 0;
}

int state_of_word(const StateWord *table, const char *word)
{
    while (table->word && g_strcmp0(table->word, word) != 0)
        table++;
    return table->state;
}

char *ending_text(int exit_code, int signal)
{
    if (signal)
        return g_strconcat("signal ", signal_name(signal), NULL);
    return exit_code ? g_strdup_printf("exit code %d", exit_code) : NULL;
}

void job_info_alias(JobInfo *job, const char *alias)
{
    if (!alias || g_str_equal(alias, job->id))
        return;
    const guint count = job->aliases ? g_strv_length(job->aliases) : 0;
    job->aliases = g_renew(char *, job->aliases, count + 2);
    job->aliases[count] = g_strdup(alias);
    job->aliases[count + 1] = NULL;
}

void job_info_set_hosts(JobInfo *job, const GPtrArray *hosts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) distinct = g_ptr_array_new();
    for (guint i = 0; i < hosts->len; i++)
        if (*(const char *)hosts->pdata[i] && g_hash_table_add(seen, hosts->pdata[i]))
            g_ptr_array_add(distinct, hosts->pdata[i]);
    g_free(job->nodes);
    job->nodes = distinct->len ? hostlist_fold(distinct) : NULL;
}

gboolean listing_has(const Listing *listing, const char *id)
{
    for (guint i = 0; i < listing->jobs->len; i++) {
        const JobInfo *job = &g_array_index(listing->jobs, JobInfo, i);
        if (g_str_equal(job->id, id) ||
            (job->aliases && g_strv_contains((const char *const *)job->aliases, id)))
            return TRUE;
    }
    return FALSE;
}

double query_history_timeout(const Query *query)
{
    return query->timeout / 2;
}

gboolean query_wants(const Query *query, const char *user)
{
    return !query->user || g_strcmp0(query->user, user) == 0;
}

JobInfo *listing_job(Listing *listing, GHashTable *places, const char *id)
{
    if (!g_hash_table_contains(places, id)) {
        const JobInfo job = {.id = g_strdup(id)};
        g_hash_table_insert(places, job.id, GUINT_TO_POINTER(listing->jobs->len));
        g_array_append_val(listing->jobs, job);
    }
    return &g_array_index(listing->jobs, JobInfo, GPOINTER_TO_UINT(g_hash_table_lookup(places, id)));
}

void job_info_span_placements(JobInfo *job)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (guint i = 0; job->placements && i < job->placements->len; i++) {
        const Placement *placement = &g_array_index(job->placements, Placement, i);
        g_ptr_array_add(hosts, placement->host);
        job->size = MAX(job->size, placement->rank + 1);
    }
    job_info_set_hosts(job, hosts);
}

gboolean check_job_id(const char *job, const char *pattern, GError **error)
{
    return g_regex_match_simple(pattern, job, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0) ||
           fail(error, RANKTOP_ERROR_USAGE, "'%s' is not the id of one of this scheduler's jobs", job);
}

gboolean run_action(Io *io, const char *const *argv, GError **error)
{
    g_autoptr(CommandResult) result = io_run(io, &(CommandRequest){.argv = argv}, error);
    return result != NULL;
}

guint64 field_kilobytes(const char *field)
{
    static const char units[] = "kmgtp";
    static const double largest = 1e15;
    char *unit = NULL;
    const double number = field && g_ascii_isdigit(*field) ? g_ascii_strtod(field, &unit) : 0;
    const char *known = unit && *unit ? strchr(units, g_ascii_tolower(*unit)) : NULL;
    return (guint64)MIN(
        known ? number * (double)(G_GUINT64_CONSTANT(1) << 10 * (known - units)) : number / 1024, largest);
}
