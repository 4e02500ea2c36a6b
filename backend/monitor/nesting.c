#include "backend/monitor/nesting.h"

#include "rmgr/schedulers/scheduler.h"

/* The next listed job on `path` beyond its first `*length` bytes, which then grows to take it in. */
static Job *next_job(const Universe *universe, const char *path, gsize *length)
{
    while (path[*length]) {
        *length += 1 + strcspn(path + *length + 1, "/");
        g_autofree char *start = g_strndup(path, *length);
        Job *job = universe_find_job(universe, start);
        if (job)
            return job;
    }
    return NULL;
}

Job *nesting_find_job(const Universe *universe, const char *path, const char *named)
{
    const Job *chosen = named ? universe_find_job(universe, named) : NULL;
    gsize length = 0;
    Job *outermost = next_job(universe, path, &length);
    Job *job = outermost;
    while (job && job != chosen)
        job = next_job(universe, path, &length);
    return job ? job : outermost;
}

static const char *path_below(const Job *job, const char *path)
{
    gsize length = 0;
    for (const Job *each; (each = next_job(job->universe, path, &length));)
        if (each == job)
            return path[length] ? path + length + 1 : NULL;
    return NULL;
}

char *nesting_step_of(const Job *job, GHashTable *variables)
{
    for (const Scheduler *const *each = schedulers_all(); *each; each++) {
        g_autofree char *path = (*each)->typed_path ? (*each)->job_of(variables) : NULL;
        if (path)
            return g_strdup(g_str_equal((*each)->name, job->universe->rmgr) ? path_below(job, path) : path);
    }
    return NULL;
}

char *nesting_spell_step(const char *typed)
{
    for (const Scheduler *const *each = schedulers_all(); *each; each++) {
        char *path = (*each)->typed_path ? (*each)->typed_path(typed) : NULL;
        if (path)
            return path;
    }
    return g_ascii_strdown(typed, -1);
}
