#include "backend/transport/openssh/patterns.h"

/* Bytewise, since neither side need be UTF-8, and never worse than quadratic. */
static gboolean matches(const char *pattern, const char *name)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == '?' || *pattern == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return FALSE;
        }
    }
    while (*pattern == '*')
        pattern++;
    return !*pattern;
}

gboolean patterns_match(const char *const *patterns, const char *name)
{
    gboolean found = FALSE;
    for (; *patterns; patterns++) {
        gboolean negated = **patterns == '!';
        if (!matches(*patterns + negated, name))
            continue;
        if (negated)
            return FALSE;
        found = TRUE;
    }
    return found;
}
