#include "tui/views/engine/keys.h"

#define TABLES "clusters jobs nodes ranks"

/* clang-format off */
const Binding bindings[] = {
    {{PRESS_ENTER}, "Enter", VERB_ENTER, "clusters", "list this cluster's jobs", "jobs", 1},
    {{PRESS_ENTER}, "Enter", VERB_ENTER, "jobs", "list this job's ranks, or open or close an array", "ranks", 1},
    {{PRESS_ENTER}, "Enter", VERB_ENTER, "nodes", "list the job's ranks on this node"},
    {{PRESS_ENTER}, "Enter", VERB_ENTER, "ranks map", "show this rank in full", "rank", 1},
    {{PRESS_ENTER}, "Enter", VERB_ENTER, "tree", "select this branch's ranks", "ranks", 1},
    {{PRESS_ENTER}, "Enter", VERB_ENTER, "why", "select the suspects, or go to the rank of the wait under the cursor",
     "suspects", 1},
    {{PRESS_ENTER}, "Enter", VERB_ENTER, "stack", "open the folded frames under the cursor"},
    {{PRESS_ENTER}, "Enter", VERB_ENTER, "profile", "zoom in on this call; among the ranks, show only this one",
     "zoom", 2},
    {{PRESS_ESCAPE, PRESS_BACKSPACE}, "Esc", VERB_BACK, NULL, "clear the filter, else go back", "back", 2,
     .bar = "nodes rank stack tree why queues profile map log events help"},
    {{'f'}, "f", VERB_UNFOLD, "stack tree", "open or fold the frames of MPI, start-up and the interpreter",
     "folds", 2},
    {{'T'}, "T", VERB_TOGGLE, "tree", "merge every thread, or only the main ones", "threads", 2},
    {{' '}, "Space", VERB_MARK, "tree", "close or open this branch; so do Left and Right", "close", 5},
    {{'v'}, "v", VERB_TOGGLE, "rank", "reveal or mask the environment's values", "reveal", 1},
    {{'v'}, "v", VERB_TOGGLE, "stack", "show the frame's variables, or its source again", "variables", 1},
    {{'c'}, "c", VERB_TOGGLE, "map", "colour by class, CPU or memory", "colour by", 1},
    {{'f'}, "f", VERB_LAST, "log", "go to the end and follow", "follow", 1},
    {{PRESS_TAB}, "Tab", VERB_CYCLE, "stack", "the next thread; with Shift, the one before", "thread", 2},
    {{PRESS_TAB}, "Tab", VERB_CYCLE, "tree map queues", "the next step, in a job that has several"},
    {{PRESS_TAB}, "Tab", VERB_CYCLE, "profile", "go to the lines, the ranks, the flame graph or the functions",
     "lines, ranks, graph", 1},
    {{'c'}, "c", VERB_TOGGLE, "profile", "clear the samples, and start again", "clear", 3},
    {{PRESS_BACK_TAB}, NULL, VERB_CYCLE_BACK, "profile stack tree map queues"},
    {{'n'}, "n", VERB_NEXT, "ranks map", "go to the next suspect or odd rank; N goes back", "next odd", 5},
    {{'n'}, "n", VERB_NEXT, "rank stack", "the next rank; N goes back", "next rank", 4},
    {{'n'}, "n", VERB_NEXT, "log", "the next match; N goes back", "next", 2},
    {{'N'}, NULL, VERB_PREVIOUS, "ranks map rank stack log"},

    {{'1'}, "1", VERB_SHOW, NULL, "clusters, and launchers outside any", "clusters", 7, "clusters", "jobs nodes"},
    {{'2'}, "2", VERB_SHOW, NULL, "jobs", "jobs", 6, "jobs", "clusters nodes"},
    {{'3'}, "3", VERB_SHOW, NULL, "nodes: the job's own first, then all", "nodes", 6, "nodes",
     "clusters jobs ranks"},
    {{'4'}, "4", VERB_SHOW, NULL, "the job's ranks", NULL, 0, "ranks"},
    {{'s'}, "s", VERB_SHOW, NULL, "this rank's stack, with its source", "stack", 1, "stack",
     "ranks rank tree why map"},
    {{'t'}, "t", VERB_SHOW, NULL, "all ranks' stacks as one tree", "tree", 3, "tree",
     "jobs ranks rank stack why map log"},
    {{'w'}, "w", VERB_SHOW, NULL, "why the job hangs: the verdict, who waits for whom, and the evidence", "why",
     2, "why", "jobs ranks rank stack tree queues profile map log"},
    {{'P'}, "P", VERB_SHOW, NULL, "the profile: where the time goes, as a flame graph and by function, line and rank",
     "profile", 3, "profile", "jobs ranks tree why map"},
    {{'Q'}, "Q", VERB_SHOW, NULL, "MPI's communicators and message queues", "queues", 3, "queues", "why"},
    {{'m'}, "m", VERB_SHOW, NULL, "the map of all ranks", "map", 4, "map", "jobs ranks tree why"},
    {{'l'}, "l", VERB_SHOW, NULL, "the job's output", "log", 4, "log", "jobs ranks tree why map"},
    {{'e'}, "e", VERB_SHOW, NULL, "events and problems", "events", 7, "events", TABLES},
    {{'x'}, "x", VERB_SIGNAL, NULL, "signal the marked or selected ranks or job; cancel, hold, release, requeue",
     "signal", 1, .bar = "jobs ranks rank stack tree why map"},
    {{'K'}, "K", VERB_KILL, NULL, "kill the hung ranks, after writing a report", "kill hung", 2,
     .bar = "jobs ranks tree why map"},

    {{'/'}, "/", VERB_FILTER, "log", "search", "search", 1},
    {{'/'}, "/", VERB_FILTER, TABLES " rank tree queues events help",
     "filter by words; !word leaves out; ranks also by 0-7,12 or a pid", "filter", 3},
    {{'>', '.'}, "< >", VERB_SORT_RIGHT, TABLES, "sort by another column; or click its title", "sort", 6},
    {{'<', ','}, NULL, VERB_SORT_LEFT, TABLES},
    {{'I'}, "I", VERB_SORT_REVERSE, TABLES, "invert the order"},
    {{' '}, "Space", VERB_MARK, "jobs ranks", "mark this row for x", "mark", 6},
    {{'U'}, "U", VERB_UNMARK, "jobs ranks", "unmark all"},

    {{PRESS_DOWN, 'j'}, "Down Up j k", VERB_DOWN, NULL, "move; so do the mouse and its wheel"},
    {{PRESS_UP, 'k'}, NULL, VERB_UP},
    {{PRESS_RIGHT}, "Left Right", VERB_RIGHT, "profile map log", "move sideways"},
    {{PRESS_RIGHT}, NULL, VERB_RIGHT},
    {{PRESS_LEFT}, NULL, VERB_LEFT},
    {{PRESS_PAGE_DOWN, CONTROL('F')}, "PgDn PgUp", VERB_PAGE_DOWN, NULL, "move by a page"},
    {{PRESS_PAGE_UP, CONTROL('B')}, NULL, VERB_PAGE_UP},
    {{'g', PRESS_HOME}, "g G", VERB_FIRST, NULL, "go to the start, or the end"},
    {{'G', PRESS_END}, NULL, VERB_LAST},
    {{PRESS_WHEEL_UP}, NULL, VERB_WHEEL_UP},
    {{PRESS_WHEEL_DOWN}, NULL, VERB_WHEEL_DOWN},
    {{'r'}, "r", VERB_REFRESH, NULL, "refresh now", "refresh", 8},
    {{'p'}, "p", VERB_PAUSE, NULL, "pause: ask nothing and touch no rank", "pause", 8},
    {{CONTROL('L')}, "Ctrl-L", VERB_REDRAW, NULL, "draw the screen again"},
    {{CONTROL('Z')}, "Ctrl-Z", VERB_SUSPEND, NULL, "suspend ranktop"},
    {{'?', 'h', PRESS_F1}, "?", VERB_SHOW, NULL, "this help", "help", 0, "help"},
    {{'q', CONTROL('C')}, "q", VERB_QUIT, NULL, "quit", "quit", 0},
    {.verb = VERB_NONE},
};
/* clang-format on */

static gboolean is_among(const char *view, const char *views)
{
    const gsize length = strlen(view);
    for (const char *at = views; at && (at = strstr(at, view)); at += length)
        if ((at == views || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return TRUE;
    return !views;
}

gboolean binding_holds(const Binding *binding, const char *view)
{
    return is_among(view, binding->views);
}

gboolean binding_in_bar(const Binding *binding, const char *view)
{
    return binding->label && binding_holds(binding, view) && is_among(view, binding->bar);
}

const Binding *binding_find(gunichar key, const char *view)
{
    for (const Binding *binding = bindings; binding->verb; binding++)
        for (gsize i = 0; i < G_N_ELEMENTS(binding->keys); i++)
            if (binding->keys[i] == key && binding_holds(binding, view))
                return binding;
    return NULL;
}
