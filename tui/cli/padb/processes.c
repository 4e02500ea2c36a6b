/* What padb tells of processes: facts of the form "key: value", all of them or some as a table. */
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "tui/cli/padb/shapes.h"

#define USUAL_COLUMNS                                                                                        \
    "rank,hostname,pid,vmsize,vmrss,stat.state=S,load1=uptime,pcpu=%cpu,stat.processor=lcore,name=command"

static const Rank *known_rank(const Step *step, const RankSet *only, guint number)
{
    const Rank *rank = step_rank(step, number);
    return rank && rank->detail && (!only || rankset_contains(only, number)) ? rank : NULL;
}

static void add_fact(GPtrArray *facts, char *raw)
{
    g_ptr_array_add(facts, text_printable(raw));
    g_free(raw);
}

static GPtrArray *facts_of(const Rank *rank)
{
    GPtrArray *facts = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *command = g_strjoinv(" ", rank->detail->command);
    add_fact(facts, g_strdup_printf("rank: %u", rank->number));
    add_fact(facts, g_strconcat("hostname: ", rank->host->name, NULL));
    add_fact(facts, g_strdup_printf("pid: %d", rank->pid));
    add_fact(facts, g_strconcat("cmdline: ", command, NULL));
    add_fact(facts, g_strconcat("cwd: ", rank->detail->directory, NULL));
    add_fact(facts, g_strdup_printf("pcpu: %u", rank->cpu_percent));
    for (GStrv line = rank->detail->status; line && *line; line++)
        add_fact(facts, g_strdup(*line));
    for (GStrv file = rank->detail->files; *file; file++) {
        const int digits = (int)strcspn(*file, " ");
        add_fact(facts, g_strdup_printf("fd%.*s:%s", digits, *file, *file + digits));
    }
    return facts;
}

static char *describe_facts(const Rank *rank)
{
    g_autoptr(GPtrArray) facts = facts_of(rank);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < facts->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)facts->pdata[i]);
    return g_string_free(text, FALSE);
}

static char *describe_threads(const Rank *rank)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; rank->threads && i < rank->threads->len; i++)
        g_string_append_printf(text, "%s%d", i ? "," : "", g_array_index(rank->threads, Thread, i).tid);
    return g_string_free(g_string_append_c(text, '\n'), FALSE);
}

static void format_each(const Step *step, const RankSet *only, PadbShape shape,
                        char *(*describe)(const Rank *rank), GString *out)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (guint number = 0; number < step->ranks->len; number++) {
        const Rank *rank = known_rank(step, only, number);
        g_ptr_array_add(texts, rank ? describe(rank) : NULL);
    }
    padb_format_texts(texts, shape, out);
}

void padb_format_info(const Step *step, const RankSet *only, const PadbOptions *options, GString *out)
{
    format_each(step, only, options->shape, describe_facts, out);
}

void padb_format_threads(const Step *step, const RankSet *only, const PadbOptions *options, GString *out)
{
    format_each(step, only, options->shape, describe_threads, out);
}

/* `column` is "key" or "key=title". NULL if there is no such fact. */
static const char *fact_value(const GPtrArray *facts, const char *column)
{
    const gsize length = strcspn(column, "=");
    for (guint i = 0; i < facts->len; i++) {
        const char *fact = facts->pdata[i];
        if (g_ascii_strncasecmp(fact, column, length) == 0 && fact[length] == ':')
            return fact + length + 1 + strspn(fact + length + 1, " ");
    }
    return NULL;
}

static char *list_keys(const GPtrArray *facts)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    for (guint i = 0; i < facts->len; i++)
        g_string_append_printf(keys, "%s%.*s", i ? " " : "", (int)strcspn(facts->pdata[i], ":"),
                               (const char *)facts->pdata[i]);
    return g_ascii_strdown(keys->str, -1);
}

/* Every cell is set to the right, in a column as wide as its widest. */
static void format_table(const GPtrArray *cells, guint columns, GString *out)
{
    g_autofree glong *widths = g_new0(glong, columns);
    for (guint i = 0; i < cells->len; i++)
        widths[i % columns] = MAX(widths[i % columns], g_utf8_strlen(cells->pdata[i], -1));
    for (guint i = 0; i < cells->len; i++) {
        const int padding = (int)(widths[i % columns] - g_utf8_strlen(cells->pdata[i], -1));
        g_string_append_printf(out, "%*s%s%s", padding, "", (const char *)cells->pdata[i],
                               (i + 1) % columns ? "  " : "\n");
    }
}

gboolean padb_format_summary(const Step *step, const RankSet *only, const PadbOptions *options, GString *out,
                             GError **error)
{
    g_auto(GStrv) columns =
        g_strsplit(options->columns && *options->columns ? options->columns : USUAL_COLUMNS, ",", -1);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (GStrv column = columns; *column; column++) {
        const char *equals = strchr(g_strstrip(*column), '=');
        if (options->shows_header)
            g_ptr_array_add(cells, text_printable(equals ? equals + 1 : *column));
    }
    gboolean first = TRUE;
    for (guint number = 0; number < step->ranks->len; number++) {
        const Rank *rank = known_rank(step, only, number);
        g_autoptr(GPtrArray) facts = rank ? facts_of(rank) : NULL;
        if (facts && g_strcmp0(options->columns, "fields") == 0) {
            g_autofree char *keys = list_keys(facts);
            g_string_append_printf(out, "%s\n", keys);
            return TRUE;
        }
        for (GStrv column = columns; facts && *column; column++) {
            const char *value = fact_value(facts, *column);
            if (!value && first && options->columns)
                return fail(error, RANKTOP_ERROR_USAGE, "no column '%s': --proc-format=fields lists them",
                            *column);
            g_ptr_array_add(cells, g_strdup(value ? value : "??"));
        }
        first = first && !facts;
    }
    format_table(cells, g_strv_length(columns), out);
    return TRUE;
}
