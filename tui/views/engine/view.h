/* A view is one screen. The dashboard keeps a stack of them, and shows the top one. */
#pragma once

#include "backend/monitor/monitor.h"
#include "tui/views/engine/pace.h"
#include "tui/views/engine/page.h"
#include "tui/views/engine/scope.h"

typedef struct Dashboard Dashboard;
typedef struct View View;
typedef struct Table Table;
typedef struct TableType TableType;
typedef struct Panel Panel;

/* Something that `x` can be aimed at: ranks or whole jobs. Owns its members. */
typedef struct {
    char *label;
    GPtrArray *ranks;
    GPtrArray *jobs;
} Aim;

/* Where a view stands on the way from everything down to one rank. */
typedef enum {
    LEVEL_UNIVERSES,
    LEVEL_JOBS,
    LEVEL_RANKS,
    LEVEL_JOB, /* another side of one job */
    LEVEL_RANK,
    LEVEL_ASIDE, /* opens over any view */
} Level;

/* Only `name`, `level` and `paint` are needed. */
typedef struct {
    const char *name;
    Level level;
    gsize state_size;
    const TableType *table; /* gives the view a table, with its cursor, filter, order and marks */
    void (*open)(View *view);
    void (*close)(View *view);
    void (*paint)(View *view, Area area);
    gboolean (*act)(View *view, Verb verb); /* FALSE leaves the verb to the engine */
    void (*click)(View *view, int x, int y);
    void (*filtered)(View *view);
    void (*select)(View *view, Scope *scope);     /* narrows the scope to what the cursor is on */
    void (*aim)(View *view, GPtrArray *aims);     /* adds what is marked or selected, the default first */
    void (*want)(View *view, Interest *interest); /* what it needs beyond its job at DEPTH_LIFE */
} ViewType;

struct View {
    const ViewType *type;
    Dashboard *dashboard;
    Model *model;
    Scope scope;
    Scroll scroll;
    GString *filter;
    Table *table;
    gboolean touched; /* a key has been pressed in it */
    gpointer state;   /* state_size zeroed bytes */
};

struct Dashboard {
    Monitor *monitor;
    Model *model;
    GPtrArray *views;
    Panel *panel;              /* the menu, prompt or outcome below the view; or NULL */
    GHashTable *groupings;     /* see grouping.h */
    struct WaitListing *waits; /* see wait_rows.h */
    const char *sought;        /* the JOB that was typed, until the list of jobs is known */
    char *notice;              /* shown until the next key */
    gboolean typing;           /* keys go into the top view's filter */
    gboolean paused;
    struct {
        Pace pace;
        guint jobs;
        guint ranks;
    } totals;
    void (*repaint)(Dashboard *dashboard); /* soon; for what changes apart from keys and the model */
};

/* Every view, by the list in screens.def. */
#define VIEW(name) extern const ViewType name##_view;
#include "tui/views/screens/screens.def"
#undef VIEW

const ViewType *view_type_named(const char *name);

/* Puts the cursor of the jobs view on a job. */
void jobs_view_point_at(View *view, const Job *job);

/* Opens a ranks view of only these ranks. */
void ranks_view_select(Dashboard *dashboard, const Step *step, const RankSet *ranks, gboolean marked);

View *view_top(const Dashboard *dashboard);

Scope view_selection(View *view);
Interest view_interest(const Dashboard *dashboard);

/* An array of Aim, the default first; empty if nothing is selected. */
GPtrArray *view_aims(View *view);

/* Takes `ranks` or `jobs`. */
void aims_add(GPtrArray *aims, GPtrArray *ranks, GPtrArray *jobs, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void aims_add_rank(GPtrArray *aims, Rank *rank);
void aims_add_set(GPtrArray *aims, const Step *step, const RankSet *numbers);

void dashboard_notice(Dashboard *dashboard, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* How the columns are to be formatted on this terminal. */
ColumnContext view_column_context(const View *view);
