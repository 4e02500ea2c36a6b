/* The columns of the universe, job, node and rank tables, shared by the dashboard, its help and `ps`. */
#pragma once

#include "backend/model/model.h"
#include "backend/protocol/request.h"

/* What a piece of text means; a terminal may give it a colour. */
typedef enum {
    TONE_PLAIN,
    TONE_FAINT,
    TONE_STRONG,
    TONE_GOOD,
    TONE_WARNING,
    TONE_BAD,
    TONE_CALL,
    TONE_COUNT,
} Tone;

typedef struct {
    const Model *model;
    gboolean unicode;       /* more than ASCII may be used */
    gboolean several_steps; /* the ranks listed belong to more than one step */
    gboolean some_nodes;    /* schedulers were not asked for their nodes, so only those of jobs are known */
} ColumnContext;

/* `row` is the Universe, Job, Node or Rank that the table is of. */
typedef struct {
    const char *name;
    const char *title;
    const char *help;
    guint width;         /* cells that it may be cut down to when room is short; 0 if it is never cut */
    guint priority;      /* when room is short, the highest numbers are left out first; 0 always stays */
    Depth needs;         /* how closely ranks must be watched for it to say anything */
    gboolean right;      /* aligned to the right */
    gboolean live;       /* says something only after a while, so one-off output leaves it out */
    gboolean descending; /* sorts with the largest first */
    gboolean by_text;    /* sorts by its text, n2 before n10, and not by its key */
    gboolean searched;   /* a filter looks at its text */
    gboolean function;   /* a function's name, which is shortened from the left */
    const char *label;   /* the dashboard's plainer title, or NULL; `ps` keeps `title` for scripts */
    /* Appends raw text; nothing where the column does not apply. */
    void (*format)(gconstpointer row, const ColumnContext *context, GString *out);
    /* What rows sort by. With `by_text` it is optional, and only says which rows read alike: a million rows
     * are then formatted only as often as they have distinct keys. */
    guint64 (*key)(gconstpointer row);

    Tone (*tone)(gconstpointer row); /* NULL for plain */
} Column;

/* Each ends with a NULL name. A column that is empty in every row is best left out. */
extern const Column universe_columns[];
extern const Column job_columns[];
extern const Column node_columns[];
extern const Column rank_columns[];

/* NULL if there is no such column. */
const Column *column_named(const Column *columns, const char *name);

/* Its title in the dashboard. */
const char *column_label(const Column *column);

/* Replaces `out` with the cell's printable text. */
void column_text(const Column *column, gconstpointer row, const ColumnContext *context, GString *out);

/* Appends text that may be NULL. */
void column_append(GString *out, const char *text);

/* Appends "8s" for a time on the model's clock; nothing for 0, which is never. */
void column_append_age(GString *out, const Model *model, double time);

/* Appends "7 running, 1 stopped". */
void column_append_counts(GString *out, const guint counts[RANK_STATE_COUNT]);

Tone job_state_tone(JobState state);
Tone rank_state_tone(RankState state);
Tone verdict_tone(VerdictKind kind);

/* Defines format_NAME for a column that shows one string of its row. */
#define TEXT_COLUMN(name, Type, member)                                                                      \
    static void format_##name(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)   \
    {                                                                                                        \
        column_append(out, ((const Type *)row)->member);                                                     \
    }
