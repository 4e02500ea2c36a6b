#include "rmgr/schedulers/pbs.h"

enum {
    NAME_LIMIT = 15, /* of older servers */
};

static void add_option(GPtrArray *argv, const char *flag, char *value)
{
    if (!value)
        return;
    g_ptr_array_add(argv, g_strdup(flag));
    g_ptr_array_add(argv, value);
}

static gboolean sets(const Submission *submission, const char *resource)
{
    gboolean found = FALSE;
    for (const char *const *limit = submission->limits; *limit; limit++)
        found |= g_str_has_prefix(*limit, resource);
    return found;
}

static char *node_request(const Submission *submission, gboolean torque)
{
    const guint chunks = submission->nodes ? submission->nodes : MAX(submission->ranks, 1);
    const guint each = MAX((submission->ranks + chunks - 1) / chunks, 1);
    GString *request = g_string_new(NULL);
    if (torque)
        g_string_printf(request, "nodes=%u:ppn=%u", chunks, each);
    else
        g_string_printf(request, "select=%u:ncpus=%u:mpiprocs=%u", chunks, each, each);
    for (const char *const *property = submission->properties; *property; property++)
        g_string_append_printf(request, ":%s%s", *property, torque || strchr(*property, '=') ? "" : "=True");
    return g_string_free(request, FALSE);
}

GPtrArray *pbs_submit_command(const Submission *submission, gboolean torque)
{
    GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(argv, g_strdup("qsub"));
    g_ptr_array_add(argv, g_strdup("-V"));
    add_option(argv, "-S", g_strdup("/bin/sh"));
    add_option(argv, "-N",
               submission->name ? g_strdup(submission->name)
                                : g_strcanon(g_strndup(submission->default_name, NAME_LIMIT),
                                             G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_'));
    add_option(argv, "-q", g_strdup(submission->queue));
    /* The user's own request for nodes stands alone, unless flags ask for more; then PBS says which it takes.
     */
    if (submission->nodes || submission->properties[0] ||
        !(sets(submission, "select=") || sets(submission, "nodes=")))
        add_option(argv, "-l", node_request(submission, torque));
    if (!torque && submission->nodes > 1 && !sets(submission, "place="))
        add_option(argv, "-l", g_strdup("place=scatter"));
    add_option(argv, "-l", submission->time ? g_strconcat("walltime=", submission->time, NULL) : NULL);
    for (const char *const *resource = submission->resources; *resource; resource++)
        add_option(argv, "-l", g_strdelimit(g_strdup(*resource), ":", '='));
    for (const char *const *limit = submission->limits; *limit; limit++)
        add_option(argv, "-l", g_strdup(*limit));
    return argv;
}
