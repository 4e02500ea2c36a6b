/* The node's launches and their ranks, from one report to the next. For one thread. */
#pragma once

#include "backend/agent/subject.h"

typedef struct Roster Roster;

Roster *roster_new(Capturer *capturer);
void roster_free(Roster *roster);

/* Binds the adoption to the process that has its pid now. */
void roster_adopt(Roster *roster, const Adoption *adoption);

/* Finds the launches, and looks at their ranks as closely as the plan asks. */
void roster_survey(Roster *roster, const Plan *plan);

/* Tells what the last survey saw: all of a report but its finish. */
void roster_report(const Roster *roster, Reporter *reporter);

/* Borrowed from the roster until its next survey. */
typedef struct {
    const char *key; /* of its launch; the same pointer for all ranks of that */
    guint number;
    Subject *subject;
} RosterRank;

/* An array of RosterRank: those that lived at the last survey, launch by launch. */
GArray *roster_list(const Roster *roster);

/* NULL unless the last survey saw it as a rank. */
Subject *roster_find(const Roster *roster, const ProcessId *process);
