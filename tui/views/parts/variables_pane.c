#include "tui/views/parts/variables_pane.h"

#include "backend/judge/merged_variables.h"
#include "rmgr/base/text.h"

enum {
    COMPARED_RANKS = 256,
};

static gboolean is_live(const Rank *rank)
{
    return rank && rank->host->contact == CONTACT_LIVE && !rank_state_ended(rank_state(rank));
}

void variables_pane_open(VariablesPane *pane, const View *view, gboolean all_threads)
{
    Rank *rank = view->scope.rank;
    variables_pane_close(pane);
    const char *refusal = view->model->saved_at     ? "A snapshot holds no variables."
                          : view->dashboard->paused ? "No rank is read while paused; p goes on."
                          : !is_live(rank) ? "This rank cannot be read: it has ended, or is unreachable."
                                           : NULL;
    if (refusal) {
        dashboard_notice(view->dashboard, "%s", refusal);
        return;
    }
    pane->ranks = g_ptr_array_new();
    pane->asked_at = model_now(view->model);
    g_ptr_array_add(pane->ranks, rank);
    const guint first = rank->number - rank->number % COMPARED_RANKS;
    for (guint number = first; number < first + COMPARED_RANKS; number++)
        if (number != rank->number && is_live(step_rank(rank->step, number)))
            g_ptr_array_add(pane->ranks, step_rank(rank->step, number));
    monitor_fetch_variables(view->dashboard->monitor, pane->ranks, all_threads);
}

void variables_pane_close(VariablesPane *pane)
{
    for (guint i = 0; pane->ranks && i < pane->ranks->len; i++)
        g_clear_pointer(&((Rank *)pane->ranks->pdata[i])->variables, rank_variables_free);
    g_clear_pointer(&pane->ranks, g_ptr_array_unref);
    *pane = (VariablesPane){0};
}

const Thread *variables_pane_thread(const VariablesPane *pane, const Rank *rank, gint32 tid)
{
    const GArray *threads = pane->ranks && rank->variables ? rank->variables->threads : NULL;
    for (guint i = 0; threads && i < threads->len; i++) {
        const Thread *thread = &g_array_index(threads, Thread, i);
        if (!tid || thread->tid == tid)
            return thread->stack ? thread : NULL;
    }
    return NULL;
}

/* The index of the frame in `other` that the same functions of the program have led to, at whatever lines. */
static gboolean find_same_frame(const Stack *stack, const Frame *frame, const Stack *other, guint *index)
{
    guint next = 0;
    for (const Frame *own = stack->frames; own <= frame; own++) {
        if (own->role != ROLE_USER)
            continue;
        while (next < other->depth && other->frames[next].role != ROLE_USER)
            next++;
        if (next == other->depth || !g_str_equal(other->frames[next].function, own->function))
            return FALSE;
        *index = next++;
    }
    return TRUE;
}

/* FrameVariables: this thread's, and those of one thread of each other rank. */
static GArray *gather(const VariablesPane *pane, const Rank *rank, const Thread *thread, const Frame *frame)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(FrameVariables));
    g_array_append_vals(
        frames, &(FrameVariables){rank->number, thread->variables, (guint)(frame - thread->stack->frames)},
        1);
    for (guint i = 0; i < pane->ranks->len; i++) {
        const Rank *other = pane->ranks->pdata[i];
        for (guint j = 0; other != rank && other->variables && j < other->variables->threads->len; j++) {
            const Thread *each = &g_array_index(other->variables->threads, Thread, j);
            FrameVariables found = {other->number, each->variables};
            if (each->stack && find_same_frame(thread->stack, frame, each->stack, &found.frame)) {
                g_array_append_val(frames, found);
                break;
            }
        }
    }
    return frames;
}

/* FALSE if only other ranks have it. */
static gboolean lead_with_rank(MergedVariable *variable, guint rank)
{
    MergedValue *values = &g_array_index(variable->values, MergedValue, 0);
    for (guint i = 0; i < variable->values->len; i++) {
        const MergedValue own = values[i];
        if (rankset_contains(own.ranks, rank)) {
            memmove(values + 1, values, i * sizeof *values);
            values[0] = own;
            return TRUE;
        }
    }
    return FALSE;
}

static void paint_values(VariablesPane *pane, const Rank *rank, GArray *variables, Area area)
{
    g_autoptr(Page) page = page_new();
    guint shown = 0;
    for (guint i = 0; i < variables->len; i++) {
        MergedVariable *variable = &g_array_index(variables, MergedVariable, i);
        if (!lead_with_rank(variable, rank->number))
            continue;
        g_autofree char *values = merged_variable_format(variable);
        page_add(page, variable->values->len > 1 ? TONE_WARNING : TONE_STRONG, " %s", variable->name);
        page_add(page, TONE_FAINT, " = ");
        page_hang(page);
        page_add(page, TONE_PLAIN, "%s", values);
        page_end(page);
        shown++;
    }
    if (shown)
        page_paint(page, &pane->scroll, area);
    else
        paint_message(area, TONE_FAINT, "This frame has no variables to show.", rank->variables->note);
}

void variables_pane_paint(VariablesPane *pane, const View *view, const Thread *thread, const Frame *frame,
                          Area area)
{
    const Rank *rank = view->scope.rank;
    g_autofree char *age = text_duration(model_now(view->model) - pane->asked_at);
    g_autofree char *title = g_strdup_printf("variables as of %s ago; r reads again, PgDn scrolls", age);
    Pen pen = pen_at(area_take(&area, 1), 0);
    pen_rule(&pen, TONE_STRONG, title);
    if (!rank->variables) {
        paint_message(area, TONE_FAINT,
                      is_live(rank) ? "Reading the variables..." : "The rank did not answer.", NULL);
    } else if (!thread) {
        paint_message(area, TONE_WARNING, "The variables cannot be read.", rank->variables->note);
    } else if (!frame || frame->role != ROLE_USER) {
        paint_message(area, TONE_FAINT, "Only the program's own frames have their variables read.", NULL);
    } else {
        g_autoptr(GArray) frames = gather(pane, rank, thread, frame);
        g_autoptr(GArray) variables = variables_merge(frames);
        paint_values(pane, rank, variables, area);
    }
}
