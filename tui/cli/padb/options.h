/* What padb was asked for, in ranktop's terms. */
#pragma once

#include "backend/system/settings.h"

typedef enum {
    PADB_NO_MODE,
    PADB_HELP,
    PADB_VERSION,
    PADB_LIST_RMGRS,
    PADB_SHOW_JOBS,
    PADB_STACK_TRACE,
    PADB_CORE_STACK,
    PADB_LIST_THREADS,
    PADB_PROC_SUMMARY,
    PADB_PROC_INFO,
    PADB_FULL_REPORT,
    PADB_KILL,
    PADB_MPI_QUEUE,
    PADB_DEADLOCK,
} PadbMode;

typedef enum {
    SHAPE_PREFIXED, /* each line starts with its rank */
    SHAPE_TREE,
    SHAPE_COMPRESS,      /* ranks with equal output share a banner */
    SHAPE_COMPRESS_LONG, /* a banner for each rank */
} PadbShape;

/* Owns its members. */
typedef struct {
    PadbMode mode;
    PadbShape shape;
    GPtrArray *jobs; /* char *, as typed */
    gboolean all;
    gboolean any;
    GString *ranks; /* every --rank, joined; empty for all ranks */
    int signal;
    gboolean strip_below_main;
    gboolean strip_above_wait;
    gboolean watch;
    char *core;
    char *executable;

    /* padb's own options, from -O and the like. */
    char *step;
    char *strip_below; /* functions, separated by commas */
    char *strip_above;
    char *columns; /* of --proc-summary, likewise */
    double interval;
    guint watch_limit; /* 0 for none */
    gboolean clears_screen;
    gboolean shows_header;
    gboolean shows_params;
    gboolean shows_locals;

    Settings *settings;
} PadbOptions;

void padb_options_free(PadbOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PadbOptions, padb_options_free)
