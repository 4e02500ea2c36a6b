/* Where ranks spent their time, as their agents added it up. Times leave out waiting for a CPU. */
#pragma once

#include "backend/model/job.h"

/* Thread time in one stack, of one kind. */
typedef struct {
    guint32 place; /* the stack's index times TIME_KIND_COUNT, plus the TimeKind */
    guint32 milliseconds;
} StackTime;

/* One rank. Its threads are the main one and those that work. Times are in milliseconds. */
typedef struct {
    guint32 number;
    guint32 samples;
    guint32 threads;
    guint32 elapsed; /* by the clock */
    guint32 lacking; /* in which its threads were ready to run and had no CPU */
    guint32 unseen;  /* of its threads, in which no stack could be had */
    guint32 waiting; /* in which it did nothing but communicate */
    guint32 work;    /* in which it did something else, as far as no lack of CPU explains that */
    guint32 time_count;
} RankProfile;

/* A step's ranks on one node. Owns its members, but for the host and the step. */
typedef struct {
    Host *host; /* this and the step are NULL on the wire */
    Step *step;
    char *key;         /* of the Launch */
    char *note;        /* what limits the samples, or NULL */
    GPtrArray *stacks; /* Stack */
    GArray *ranks;     /* RankProfile */
    GArray *times;     /* StackTime: `time_count` for each rank in turn */
} NodeProfile;

NodeProfile *node_profile_new(const char *key);
void node_profile_free(NodeProfile *node);

/* An array of NodeProfile that owns them. */
GPtrArray *node_profiles_new(void);

struct Profile {
    GHashTable *nodes; /* Host -> an array of NodeProfile, as last told */
    gboolean done;
    double started_at; /* model clock */
    guint64 revision;  /* differs whenever the samples do, also from those of any other profile */
};

Profile *profile_new(void);
void profile_free(Profile *profile);

/* Keeps a reference to `parts`, an array of NodeProfile, in place of those that the host told before. */
void profile_put(Profile *profile, Host *host, GPtrArray *parts);

/* An array that borrows every NodeProfile of a known step, or only those of `step`. */
GPtrArray *profile_parts(const Profile *profile, const Step *step);
