/* For schedulers that print JSON. A member that is missing or of another type reads as "" or 0. */
#pragma once

#include <cJSON.h>
#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

/* The object in what `program` printed, after any lines of chatter. It must hold the array `member`. */
cJSON *json_listing(const GString *output, const char *member, const char *program, GError **error);

const char *json_text(const cJSON *object, const char *key);

/* From 0 to `most`. */
gint64 json_whole(const cJSON *object, const char *key, gint64 most);
