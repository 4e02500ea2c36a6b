/* A folder for one test's files. */
#pragma once

char *scratch_new(void);

/* Removes the folder with all that is in it, and frees its path. */
void scratch_free(char *folder);
