#include "rmgr/base/error.h"
#include "rmgr/schedulers/slurm.h"

static void add_flag(GPtrArray *argv, const char *flag, const char *value)
{
    if (value && *value)
        g_ptr_array_add(argv, g_strconcat(flag, "=", value, NULL));
}

GPtrArray *slurm_submit_command(G_GNUC_UNUSED Io *io, const Submission *submission, GError **error)
{
    if (submission->limits[0]) {
        fail(error, RANKTOP_ERROR_USAGE,
             "-l is for PBS: under Slurm use --resources, --node-properties, --time or --queue");
        return NULL;
    }
    g_autofree char *constraint = g_strjoinv("&", (GStrv)submission->properties);
    g_autofree char *licences = g_strjoinv(",", (GStrv)submission->resources);
    GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(argv, g_strdup("sbatch"));
    g_ptr_array_add(argv, g_strdup("--parsable"));
    if (submission->nodes)
        g_ptr_array_add(argv, g_strdup_printf("--nodes=%u", submission->nodes));
    if (submission->ranks)
        g_ptr_array_add(argv, g_strdup_printf("--ntasks=%u", submission->ranks));
    /* Slurm would otherwise fill the first node, and leave one rank for each of the others. */
    if (submission->nodes && submission->ranks && submission->ranks % submission->nodes == 0)
        g_ptr_array_add(argv, g_strdup_printf("--ntasks-per-node=%u", submission->ranks / submission->nodes));
    add_flag(argv, "--time", submission->time);
    add_flag(argv, "--partition", submission->queue);
    add_flag(argv, "--job-name", submission->name ? submission->name : submission->default_name);
    add_flag(argv, "--constraint", constraint);
    add_flag(argv, "--licenses", licences);
    return argv;
}
