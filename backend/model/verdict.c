#include "backend/model/verdict.h"

static void absence_clear(gpointer absence)
{
    rankset_free(((Absence *)absence)->waiting);
    rankset_free(((Absence *)absence)->absent);
}

Verdict *verdict_new(VerdictKind kind, const char *cause, const char *summary)
{
    Verdict *verdict = g_new0(Verdict, 1);
    verdict->kind = kind;
    verdict->cause = g_strdup(cause);
    verdict->basis = g_strdup("observed");
    verdict->summary = g_strdup(summary);
    verdict->evidence = g_ptr_array_new_with_free_func(g_free);
    verdict->suspects = rankset_new();
    verdict->absences = g_array_new(FALSE, FALSE, sizeof(Absence));
    g_array_set_clear_func(verdict->absences, absence_clear);
    return verdict;
}

void verdict_free(Verdict *verdict)
{
    if (!verdict)
        return;
    g_free(verdict->cause);
    g_free(verdict->basis);
    g_free(verdict->summary);
    g_ptr_array_unref(verdict->evidence);
    rankset_free(verdict->suspects);
    g_array_unref(verdict->absences);
    g_free(verdict);
}

const char *verdict_kind_name(VerdictKind kind)
{
    static const char *const names[VERDICT_KIND_COUNT] = {"progressing", "unknown", "slow", "hung"};
    return names[kind];
}
