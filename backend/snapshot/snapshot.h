/* A job's state in a file. docs/snapshots.md gives the format, which later releases must go on reading. */
#pragma once

#include "backend/model/model.h"
#include "backend/snapshot/lines.h"

#define SNAPSHOT_FORMAT "ranktop-snapshot"

enum {
    SNAPSHOT_VERSION = 1,
};

/* One job with its universe, nodes and events. `log` may be NULL. Environment values are left out. */
GString *snapshot_format(const Model *model, const Job *job, const GString *log);

/* The same, with the environment values that the model holds. */
GString *snapshot_format_revealing(const Model *model, const Job *job, const GString *log);

/* `origin` names the input in errors. */
Model *snapshot_parse(const char *bytes, gsize length, const char *origin, GError **error);

/* The same, for one that other lines follow. */
Model *snapshot_read(Lines *lines, const char *origin, GError **error);
