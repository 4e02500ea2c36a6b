#include "rmgr/base/text.h"
#include "tui/cli/output.h"
#include "tui/cli/ps.h"
#include "tui/views/columns.h"

typedef struct {
    const Column *column;
    gsize width;
} Shown;

static gsize cells_of(const char *text)
{
    gsize cells = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        const gunichar character = g_utf8_get_char(text);
        cells += g_unichar_iszerowidth(character) ? 0 : 1 + (gsize)g_unichar_iswide(character);
    }
    return cells;
}

/* The columns that say something about these rows, each as wide as its widest cell. */
static GArray *measure(const Column *columns, const GPtrArray *rows, const ColumnContext *context)
{
    GArray *shown = g_array_new(FALSE, FALSE, sizeof(Shown));
    g_autoptr(GString) cell = g_string_new(NULL);
    for (const Column *column = columns; column->name; column++) {
        gsize width = 0;
        for (guint i = 0; i < rows->len && (!column->live || context->model->saved_at); i++) {
            column_text(column, rows->pdata[i], context, cell);
            width = MAX(width, cells_of(cell->str));
        }
        if (width)
            g_array_append_vals(shown, &(Shown){column, MAX(width, strlen(column->title))}, 1);
    }
    return shown;
}

/* `row` is NULL for the titles. */
static void append_row(GString *out, const GArray *shown, gconstpointer row, const ColumnContext *context)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    for (guint i = 0; i < shown->len; i++) {
        const Shown *each = &g_array_index(shown, Shown, i);
        if (row)
            column_text(each->column, row, context, cell);
        else
            g_string_assign(cell, each->column->title);
        const int padding = (int)(each->width - MIN(each->width, cells_of(cell->str)));
        const gboolean right = each->column->right;
        g_string_append_printf(out, "%s%*s%s%*s", i ? " | " : "", right ? padding : 0, "", cell->str,
                               right || i + 1 == shown->len ? 0 : padding, "");
    }
    g_string_append_c(out, '\n');
    output_flush_if_full(out);
}

static void append_table(GString *out, const Column *columns, const GPtrArray *rows,
                         const ColumnContext *context)
{
    g_autoptr(GArray) shown = measure(columns, rows, context);
    append_row(out, shown, NULL, context);
    for (guint i = 0; i < shown->len; i++) {
        g_autofree char *rule = g_strnfill(g_array_index(shown, Shown, i).width, '-');
        g_string_append_printf(out, "%s%s", i ? "-+-" : "", rule);
    }
    g_string_append_c(out, '\n');
    for (guint i = 0; i < rows->len; i++)
        append_row(out, shown, rows->pdata[i], context);
}

static void append_dump(GString *out, const Column *columns, const GPtrArray *rows,
                        const ColumnContext *context)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        for (const Column *column = columns; column->name; column++) {
            column_text(column, rows->pdata[i], context, cell);
            if (cell->len)
                g_string_append_printf(out, "%s %s: %s\n", column == columns ? "-" : " ", column->name,
                                       cell->str);
        }
        output_flush_if_full(out);
    }
}

static void append_section(GString *out, const PsScope *scope, const char *title, const Column *columns,
                           const GPtrArray *rows, gboolean several_steps)
{
    const ColumnContext context = {.model = scope->model,
                                   .several_steps = several_steps,
                                   .some_nodes = !scope->choices->nodes && !scope->choices->dump};
    if (rows->len == 0)
        return;
    if (title) {
        g_autofree char *printable = text_printable(title);
        g_string_append_printf(out, "\n%s\n", printable);
    }
    (scope->choices->dump ? append_dump : append_table)(out, columns, rows, &context);
}

static void append_job(GString *out, const PsScope *scope, const Job *job)
{
    g_autoptr(GPtrArray) ranks = ps_ranks(scope, job);
    g_autoptr(GPtrArray) steps = job_current_steps(job);
    g_autofree char *title = g_strdup_printf("Ranks of job %s", job->info.id);
    append_section(out, scope, title, rank_columns, ranks, steps->len > 1);
    for (guint i = 0; i < job->steps->len && (scope->choices->dump || scope->choices->no_ranks); i++) {
        const Step *step = job->steps->pdata[i];
        if (step_is_script(step) && !step_live_ranks(step))
            continue;
        g_autofree char *raw =
            g_strdup_printf("Step %s.%s: %s, %u task%s", job->info.id, step->id,
                            step->name ? step->name : "no name", step->size, text_plural(step->size));
        g_autofree char *line = text_printable(raw);
        g_string_append_printf(out, "%s%s\n", i ? "" : "\n", line);
    }
}

static void append_universe(GString *out, const PsScope *scope, const Universe *universe)
{
    g_autofree char *nodes_title = g_strconcat("Nodes of ", universe->name, NULL);
    g_autofree char *jobs_title = g_strconcat("Jobs of ", universe->name, NULL);
    g_autoptr(GPtrArray) jobs = ps_jobs(scope, universe);
    if (scope->choices->nodes || scope->choices->dump)
        append_section(out, scope, nodes_title, node_columns, universe->nodes, FALSE);
    append_section(out, scope, jobs_title, job_columns, jobs, FALSE);
    for (guint i = 0; i < jobs->len; i++)
        append_job(out, scope, jobs->pdata[i]);
}

void ps_print_text(const PsScope *scope)
{
    g_autoptr(GString) out = g_string_new(NULL);
    append_section(out, scope, NULL, universe_columns, scope->universes, FALSE);
    for (guint i = 0; i < scope->universes->len; i++)
        append_universe(out, scope, scope->universes->pdata[i]);
    output_flush(out);
    if (scope->universes->len == 0)
        output_note("no scheduler and no running mpirun here; try 'ranktop demo', or a process as pid:N");
}
