/* What nodes carry, what a job uses of what it was given, and what is amiss with that. */
#pragma once

#include "rmgr/base/rankset.h"

/* A whole node, with everyone's processes. Rates are over the last few seconds, and 0 at the first reading.
 */
typedef struct {
    double measured_at; /* model clock; 0 if nothing here is known */
    double cpus;
    double load; /* the kernel's average over a minute */
    double busy_cpus;
    double memory_kb;
    double free_kb; /* with the caches that would give way */
    double swap_used_kb;
    double swap_kb_per_second; /* read back */
    double disk_read_kb_per_second;
    double disk_write_kb_per_second;
    double network_in_kb_per_second; /* through the kernel, so without RDMA */
    double network_out_kb_per_second;
} NodeLoad;

/* One launch's ranks on one node, with all their threads and children. CPUs are averages over the last few
 * seconds, or at the first reading over the ranks' lives. Owns its members. */
typedef struct {
    char *key; /* of the Launch */
    double ranks;
    double age; /* seconds, of the youngest rank */
    double busy_cpus;
    double lacking_cpus;    /* threads that were ready to run and had no CPU */
    double lifetime_cpus;   /* both of those, over the ranks' lives */
    double resident_kb;     /* of the ranks alone */
    double requested_kb;    /* on this node, if their variables say */
    double group_kb;        /* what its control group holds and cannot give back */
    double group_limit_kb;  /* 0 if there is none, or the group is not the job's own */
    double throttled;       /* the share of time in which the group had used up its quota of CPU */
    double crowded_threads; /* ready to run, on the set of CPUs that has the most for its size */
    double crowded_cpus;    /* that size */
    RankSet *crowded_ranks; /* those that are bound to it */
} LaunchLoad;

/* An array of LaunchLoad that owns them. */
GArray *launch_loads_new(void);

/* A job's use of what it was given. JobInfo has its allocation. */
typedef struct {
    double measured_at; /* model clock; 0 if nothing here is known */
    double busy_cpus;
    double memory_kb;            /* on the node that is nearest its limit, or without limits the fullest */
    double memory_limit_kb;      /* there: the control group's, else its part of the request; 0 if unknown */
    double memory_kb_per_second; /* 0 unless it grows steadily */
    double growth_seconds;       /* for how long that was seen */
    double looks;                /* at each rank, on which `waiting` rests; 0 if that is unknown */
    double waiting;              /* the share of the ranks' time; see life_waiting */
} JobUsage;

/* Something that slows a job, wastes its allocation or will end it. Owns its members. */
typedef struct {
    char *kind;     /* a stable word */
    char *step;     /* the id of the step whose ranks these are, or NULL */
    RankSet *ranks; /* empty if it is not about some ranks */
    char *message;  /* one sentence with its figure and its cure; raw */
} Finding;

/* An array of Finding that owns them. */
GPtrArray *findings_new(void);

/* Appends one with no step and no ranks, and returns it. */
Finding *findings_add(GPtrArray *findings, const char *kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
