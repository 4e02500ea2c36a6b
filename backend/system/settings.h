/* Settings: the site's file, then the user's, then flags. One table in settings.c describes them all. */
#pragma once

#include <glib.h>

/* Times are in seconds. Strings are owned, and NULL when unset. */
typedef struct {
    char *rmgr;      /* use only this resource manager */
    char *user;      /* whose jobs to show; NULL for the user's own */
    char *transport; /* "auto", "libssh2", "ssh" or "srun" */
    char *hosts;     /* a host list on which to look for ranks */
    char *hostfile;
    char *held_file;  /* for local-fd */
    char *agent;      /* the agent's path on the nodes */
    char *report_dir; /* where hang reports go; NULL for the working directory */
    double timeout;
    double poll_floor; /* the least time between two queries of a scheduler */
    double interval;   /* between two looks at the job on screen */
    double window;     /* how long nothing must move before a job is called hung */
    double hung_for;   /* how long a hang must have lasted to be killed with nobody confirming */
    double grace;      /* between TERM and KILL */
    gboolean all_users;
    gboolean read_only;
    const char *read_only_cause; /* who asked for that, as a clause; static */
    gboolean no_confirm;
    gboolean no_replica;
    gboolean nccl_status;
    gboolean verbose;
} Settings;

typedef enum {
    SETTING_TEXT,
    SETTING_SECONDS,
    SETTING_SWITCH,
} SettingType;

typedef struct {
    const char *key; /* in a file, and after "--" as a flag */
    SettingType type;
    gsize offset;
    const char *fallback; /* as it would be typed; NULL if unset */
    const char *choices;  /* separated by '|'; NULL for any */
    const char *help;
    gboolean (*check)(gconstpointer member, GError **error); /* of the value once set; may be NULL */
} Setting;

/* Ends with a NULL key. */
const Setting *settings_table(void);

/* The defaults alone. */
Settings *settings_new(void);
void settings_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)

/* Reads the site's file, then `user_file` (NULL for the usual one), then `flags` (key -> value). */
Settings *settings_load(const char *user_file, GHashTable *flags, GError **error);

/* Applies the text of one file; `origin` names it in errors. */
gboolean settings_apply_text(Settings *settings, const char *text, const char *origin, GError **error);
