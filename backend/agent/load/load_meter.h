/* Measures what the node carries, and what each launch's ranks use of it. For the roster's thread. */
#pragma once

#include "backend/agent/roster.h"

typedef struct LoadMeter LoadMeter;

LoadMeter *load_meter_new(void);
void load_meter_free(LoadMeter *meter);

/* Fills `node`, and returns an array of LaunchLoad for the ranks of the roster's last survey. */
GArray *load_meter_read(LoadMeter *meter, const Roster *roster, NodeLoad *node);
