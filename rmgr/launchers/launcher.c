#include "rmgr/launchers/launcher.h"

#define LAUNCHER(name) extern const Launcher name##_launcher;
#include "rmgr/launchers/launchers.def"
#undef LAUNCHER

const Launcher *const *launchers_all(void)
{
    static const Launcher *const all[] = {
#define LAUNCHER(name) &name##_launcher,
#include "rmgr/launchers/launchers.def"
#undef LAUNCHER
        NULL,
    };
    return all;
}

const char *const *launcher_names(void)
{
    static const char *const names[] = {
#define LAUNCHER(name) #name,
#include "rmgr/launchers/launchers.def"
#undef LAUNCHER
        NULL,
    };
    return names;
}

const char *const *launchers_agreed_variables(void)
{
    static const char *const names[] = {"MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE", NULL};
    return names;
}

char *launchers_recover(const Process *process, const char *name)
{
    char *value = NULL;
    for (const Launcher *const *each = launchers_all(); *each && !value; each++)
        value = (*each)->recover ? (*each)->recover(process, name) : NULL;
    return value;
}

char *launchers_script_key(const Process *process)
{
    char *key = NULL;
    for (const Launcher *const *each = launchers_all(); *each && !key; each++)
        key = (*each)->script_key ? (*each)->script_key(process) : NULL;
    return key;
}

void claim_clear(Claim *claim)
{
    g_free(claim->key);
    g_free(claim->family);
    *claim = (Claim){0};
}

char *launcher_key_in_job(const Process *process, const char *name)
{
    const char *job = process_first_variable(process, "SLURM_JOB_ID PBS_JOBID LSB_JOBID FLUX_JOB_ID");
    const char *element = process_variable(process, "LSB_JOBINDEX");
    if (!job)
        return NULL;
    return element ? g_strdup_printf("%s[%s]/%s", job, element, name) : g_strdup_printf("%s/%s", job, name);
}

void launcher_name_loosely(const Process *process, const char *name, Claim *claim)
{
    claim->key = launcher_key_in_job(process, name);
    if (claim->key)
        return;
    claim->key = g_strdup(name);
    claim->family = g_strdup(name);
}
