#include "backend/analysis/judge.h"

Verdict *judge_step(const Step *step, double now, double window)
{
    gboolean moved = FALSE;
    double watched = 0;
    for (guint i = 0; i < step->ranks->len; i++) {
        const Rank *rank = step->ranks->pdata[i];
        if (!rank || !rank->life.looks)
            continue;
        watched = MAX(watched, now - rank->life.first_look);
        moved |= rank->life.moved_at[SIGN_STACK] > MAX(0, now - window);
    }
    Verdict *verdict = moved ? verdict_new(VERDICT_PROGRESSING, "moving", "the ranks' state moves")
                             : verdict_new(VERDICT_UNKNOWN, "watching", "no stack has moved so far");
    verdict->settled = moved || watched >= window;
    verdict->window = MIN(watched, window);
    return verdict;
}
