/* A subcommand's flags: its own, those that every command takes, and one for each setting. */
#pragma once

#include "tui/cli/command.h"

typedef struct {
    gboolean json;
    gboolean help;
    gboolean version;
    char *config;
    GHashTable *settings; /* key -> value */
} CommonFlags;

/* The flags that every command takes, ending in an empty entry. Static. */
const GOptionEntry *flags_common(void);

/* The entry that `word`, such as "-u" or "--user", spells; or NULL. `entries` may be NULL. */
const GOptionEntry *flags_find(const GOptionEntry *entries, const char *word);

/* "-u, --user USER". The caller frees. */
char *flags_spelling(const GOptionEntry *entry);

/* Whether `word`, such as "-u", is a common flag whose value is the next word. */
gboolean flags_takes_value(const char *word);

/* Removes the flags from `words`, which start with the program's name. The result is static. */
const CommonFlags *flags_parse(const Command *command, GStrv *words, GError **error);

/* The text of --help. The caller frees. */
char *flags_help(const Command *command);
