/* The nodes' profiles merged. Every rank weighs the same, and shares are fractions of 1. A summary borrows
 * the profile's hosts and steps, and may outlive its samples. */
#pragma once

#include "backend/model/profile.h"

typedef struct {
    const Step *step;
    const Host *host;
    RankProfile counts;
    double shares[TIME_KIND_COUNT];
    const Frame *busiest; /* the function with most of its time, or NULL */
} RankShares;

/* A function, or one line of it: the communication call, else the innermost frame of the program's own. */
typedef struct {
    const Frame *frame; /* names it */
    const Frame *place; /* has the file and line, or the module. For a function, its busiest line */
    TimeKind kind;      /* of most of its time */
    double share;
    double least, median, most; /* over the ranks */
} CodeShare;

typedef struct {
    Stack *stack;
    double shares[TIME_KIND_COUNT];
} StackShare;

typedef struct {
    double seconds;
    guint64 samples;
    double shares[TIME_KIND_COUNT];
    double lacking;    /* of the threads' whole time, in which they had no CPU; the shares leave it out */
    double unseen;     /* likewise, in which no stack could be had */
    GArray *ranks;     /* RankShares of those with samples, by step and number */
    GArray *functions; /* CodeShare, the largest first; at most SUMMARY_ROWS, as for `lines` */
    GArray *lines;
    GArray *stacks;   /* StackShare, in the order of their functions' names */
    GPtrArray *notes; /* char *: what limits the samples, each once */
    GPtrArray *kept;  /* Stack: all that the frames here belong to */
} ProfileSummary;

enum {
    SUMMARY_ROWS = 200,
};

/* Either may be NULL, for all. */
typedef struct {
    const Step *step;
    const RankSet *ranks;
} ProfileScope;

ProfileSummary *profile_summarize(const Profile *profile, ProfileScope scope);
void profile_summary_free(ProfileSummary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProfileSummary, profile_summary_free)

/* The frame that a stack's time is listed under, and the one that gives its line. */
const Frame *profile_frame_of(const Stack *stack);
const Frame *profile_place_of(const Stack *stack);

/* Whether two frames are of one function, whatever their lines. */
gboolean frame_same_function(const Frame *a, const Frame *b);
