/* Turns counters into rates over the last few seconds, however often they are read. */
#pragma once

#include <glib.h>

enum {
    COUNTER_LIMIT = 6,
};

typedef struct {
    double time; /* seconds */
    double values[COUNTER_LIMIT];
} Counters;

/* Starts as zeros, so that the first rates are those since time 0. */
typedef struct {
    Counters older, newer;
} Rates;

/* Each value's growth in a second; 0 for one that has fallen. */
Counters rates_update(Rates *rates, const Counters *now);
