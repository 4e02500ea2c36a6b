/* A launch in stages. Each fills in its part of the Staging, and needs those before it. They may block:
 * no main loop runs yet. */
#pragma once

#include "backend/system/settings.h"
#include "rmgr/base/rank_map.h"
#include "rmgr/starters/starter.h"

/* What the user asked for. Strings are borrowed and may be NULL. */
typedef struct {
    char **words; /* PROGRAM ARGS [: -n N PROGRAM ARGS] */
    char *count;  /* the first program's ranks */
    char *directory;
    char **variables; /* "NAME=value" for the ranks */
    char *launcher;
    char *launcher_options;
    char *map_by;
    char *map_file;
    gboolean oversubscribe;
    gboolean events;
} LaunchWishes;

typedef struct {
    const Settings *settings;
    const LaunchWishes *wishes;
    Io *io;

    char *directory;  /* absolute */
    GArray *programs; /* Program; a lone one's count stays 0 until the map gives it one */
    MpiFamily family;

    GArray *nodes;         /* NodeInfo */
    const char *source;    /* of the nodes, for people */
    const char *scheduler; /* whose allocation ranktop runs in, or NULL */

    GArray *map; /* see rank_map.h */
} Staging;

Staging *staging_new(const Settings *settings, const LaunchWishes *wishes);
void staging_free(Staging *staging);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Staging, staging_free)

/* The ranks of all programs; 0 while that is left to the slots or the map. */
guint staging_size(const Staging *staging);

gboolean stage_setup(Staging *staging, GError **error);
gboolean stage_alloc(Staging *staging, GError **error);
gboolean stage_map(Staging *staging, GError **error);

/* Opens `path` in the user's editor, and takes the map from it. The file stays as the user left it. */
gboolean stage_map_edit(Staging *staging, const char *path, GError **error);

/* The launcher's command as shell text that does the same. The caller frees. */
char *stage_launch_describe(const Staging *staging, GError **error);

/* Runs the launcher to its end. Returns its exit code as a shell would, or -1. */
int stage_launch(const Staging *staging, GError **error);

/* Appends a word so that a shell reads it back byte for byte. */
void append_shell_word(GString *out, const char *word);
