/* A step of ranks, two to a node, whose looks a test sets and then has judged. */
#pragma once

#include "backend/judge/judge.h"
#include "backend/model/model.h"

typedef struct {
    Model *model;
    Step *step;
    double now;
    JudgeLimits limits;
    Verdict *verdict; /* the latest */
} World;

World *world_new(guint size, const char *everyone_in);
void world_free(World *world);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)

Rank *add_rank(World *world, guint number, guint node);
Rank *rank_at(const World *world, guint number);
Look *look_at(const World *world, guint number);

/* Each gives a rank a new look: at a line of heat.c, in a call if there is one. */
void place(World *world, guint number, const char *function, guint line, const char *call, WaitKind wait);
void call(World *world, guint number, const char *name);
void stick(World *world, guint number, WaitKind wait);

/* Repeats the looks for that long, and judges. The world owns the verdict. */
const Verdict *watch_every(World *world, double interval, double seconds);
const Verdict *watch(World *world, double seconds);

/* "hung stuck-rank 5"; the caller frees. */
char *brief(const Verdict *verdict);

#define assert_verdict(verdict, expected)                                                                    \
    do {                                                                                                     \
        g_autofree char *actual = brief(verdict);                                                            \
        g_assert_cmpstr(actual, ==, expected);                                                               \
    } while (0)

gboolean has_evidence(const World *world, const char *line);
