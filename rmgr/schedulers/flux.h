/* What the files of the Flux back end share. A job's id is its F58 form in ASCII, "f2pshiFH"; one in a nested
 * instance is "fOUTER/fINNER". The caller frees every string. */
#pragma once

#include "rmgr/schedulers/fields.h"

#define FLUX_FLORIN "\xc6\x92" /* the letter with which Flux itself starts an id */

/* `path` without its outer slashes, and with `letter` at the start of each of its ids. */
char *flux_spell(const char *path, const char *letter);

/* An id or a path of them in ASCII, whichever letter was typed; NULL if it is none. */
char *flux_typed_path(const char *typed);

/* From one form of an id to the other; NULL if it is no id. */
char *flux_id_to_decimal(const char *id);
char *flux_id_from_decimal(const char *decimal);

/* The batch job or allocation whose script ranktop runs in, by its id in the instance above; or NULL. */
char *flux_enclosing_id(Io *io);

/* The command that lists an instance's nodes, and the reader of its output, which it cuts up. */
extern const CommandRequest flux_nodes_request;
void flux_read_nodes(GArray *nodes, char *table);

Listing *flux_list(Io *io, const Query *query, GError **error);
