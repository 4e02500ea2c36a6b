/* What the sensors read of one process or thread at one time: counters, digests and names, and no conclusion.
 *
 * Some facts are costly, so a live observation measures each when it is first asked for. A recorded one has
 * only what it was given. Whoever reads it cannot tell which kind it is. */
#pragma once

#include "backend/model/stack.h"

typedef enum {
#define FACT(id, name, type, scope, sensor) FACT_##id,
#include "backend/model/facts.def"
#undef FACT
    FACT_COUNT,
} Fact;

typedef enum {
    TYPE_NUMBER, /* within what JSON holds exactly */
    TYPE_DIGEST, /* 32 bits, never 0; only its equality with another means anything */
    TYPE_TEXT,
} FactType;

typedef enum {
    SCOPE_PROCESS = 1 << 0,
    SCOPE_THREAD = 1 << 1,
    SCOPE_BOTH = SCOPE_PROCESS | SCOPE_THREAD,
    SCOPE_ON_REQUEST = 0, /* a thread's, which disturbs it: even a recording takes it only if a rule asks */
} FactScope;

typedef struct {
    const char *name;
    FactType type;
    FactScope scope;
} FactInfo;

extern const FactInfo fact_table[FACT_COUNT];

/* FACT_COUNT if there is none of that name. */
Fact fact_named(const char *name);

/* How the next capture of a process should be made. */
typedef struct {
    gboolean closer; /* take every thread, and keep what the costly sensors need from look to look */
    GArray *whole;   /* gint32: the threads to take with all their registers, where that is harmless */
} Wants;

typedef struct Observation Observation;

/* The sensors behind a live observation. */
typedef struct Source Source;
struct Source {
    void (*measure)(Source *source, Fact fact);
    void (*capture)(Source *source, const Wants *wants);
    gint32 focus; /* see observation_focus */
};

struct Observation {
    Stack *stack;        /* a thread's, owned; NULL if it could not be read */
    GPtrArray *threads;  /* Observation, the main one first; empty for a child that was not captured */
    GPtrArray *children; /* Observation; filled along with FACT_CHILD_COUNT */
    Source *source;      /* NULL once the look is over */
    guint8 asked[FACT_COUNT];
    guint8 known[FACT_COUNT];
    union {
        gint64 number;
        char *text;
    } values[FACT_COUNT];
};

Observation *observation_new(void);
void observation_free(Observation *observation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Observation, observation_free)

/* Whether the fact could be measured. One that could not reads as 0 or NULL. */
gboolean observation_has(Observation *observation, Fact fact);
gint64 observation_number(Observation *observation, Fact fact);
const char *observation_text(Observation *observation, Fact fact);

/* Fills the threads of a child, which is only listed until then. */
void observation_capture(Observation *child, const Wants *wants);

/* Names the thread whose pointers lead to the data that the process is using. */
void observation_focus(Observation *process, gint32 tid);

void observation_set_number(Observation *observation, Fact fact, gint64 number);
/* A hash of 0, and a NULL text, leave the fact unknown. The text is copied. */
void observation_set_digest(Observation *observation, Fact fact, guint64 hash);
void observation_set_text(Observation *observation, Fact fact, const char *text);
void observation_forget(Observation *observation, Fact fact);
