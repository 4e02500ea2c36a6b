/* What core files tell beside their stacks. */
#include "tui/cli/stack_formats.h"

#include "backend/inspect/core/postmortem.h"
#include "rmgr/base/signals.h"
#include "rmgr/base/text.h"

#include <signal.h>

static gboolean is_shown(const StackScope *scope, const CoreRecord *core)
{
    return !scope->options.ranks || rankset_contains(scope->options.ranks, core->rank->number);
}

/* A line for each signal that ended ranks which did, or did not, crash. */
static void format_signals(const StackScope *scope, const Step *step, gboolean crashed, GString *out)
{
    RankSet *by_signal[NSIG] = {0};
    for (guint i = 0; i < scope->session->cores->len; i++) {
        const CoreRecord *core = &g_array_index(scope->session->cores, CoreRecord, i);
        if (core->rank->step != step || !is_shown(scope, core) ||
            ((core->rank->look.marks & MARK_CRASHED) != 0) != crashed)
            continue;
        if (!by_signal[core->signal])
            by_signal[core->signal] = rankset_new();
        rankset_add(by_signal[core->signal], core->rank->number);
    }
    for (int number = NSIG - 1; number >= 0; number--) {
        g_autoptr(RankSet) ranks = by_signal[number];
        g_autofree char *names = ranks ? rankset_format(ranks) : NULL;
        if (ranks && number)
            g_string_append_printf(out, "[%s] ended by SIG%s (%s)\n", names, signal_name(number),
                                   strsignal(number));
        else if (ranks)
            g_string_append_printf(out, "[%s] still running when the core was taken\n", names);
    }
}

void stack_format_cores(const StackScope *scope, const Step *step, GString *out)
{
    const GArray *cores = scope->session->cores;
    if (!cores)
        return;
    format_signals(scope, step, TRUE, out);
    format_signals(scope, step, FALSE, out);
    for (guint i = 0; i < cores->len; i++) {
        const CoreRecord *core = &g_array_index(cores, CoreRecord, i);
        if (core->rank->step != step || !core->numbered || !is_shown(scope, core))
            continue;
        g_autofree char *path = text_printable(core->path);
        g_string_append_printf(out, "[%u] stands for %s, which names no rank\n", core->rank->number, path);
    }
    g_string_append_c(out, '\n');
}

void stack_write_cores(const StackScope *scope, JsonWriter *json)
{
    const GArray *cores = scope->session->cores;
    if (!cores)
        return;
    json_array_begin(json, "cores");
    for (guint i = 0; i < cores->len; i++) {
        const CoreRecord *core = &g_array_index(cores, CoreRecord, i);
        if (!is_shown(scope, core))
            continue;
        json_object_begin(json, NULL);
        json_string(json, "file", core->path);
        json_string(json, "step", core->rank->step->id);
        json_integer(json, "rank", core->rank->number);
        json_boolean(json, "rank_known", !core->numbered);
        json_integer(json, "pid", core->rank->pid);
        json_string(json, "signal", core->signal ? signal_name(core->signal) : NULL);
        json_object_end(json);
    }
    json_array_end(json);
}
