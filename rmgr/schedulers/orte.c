/* Open MPI before version 4, through its orte-ps, which names every rank's host and pid. */
#include "rmgr/base/error.h"
#include "rmgr/base/rankset.h"
#include "rmgr/schedulers/fields.h"

/* Set for orte-ps, which may be a copy of ranktop: that one must not start yet another. */
#define NESTED "RANKTOP_RUNS_ORTE_PS"

enum {
    CELL_PROGRAM,
    CELL_NAME,
    CELL_PID,
    CELL_NODE,
    CELL_COUNT
};
static const char *const titles[CELL_COUNT] = {"Process Name", "ORTE Name", "PID", "Node"};

/* The first on PATH that is not a link to ranktop, or NULL. */
static char *find_program(Io *io)
{
    const char *search = io->variable(io, "PATH");
    g_auto(GStrv) folders = split_words(search && !io->variable(io, NESTED) ? search : "", ":");
    const char *const *names = WORDS("orte-ps", "ompi-ps");
    for (const char *const *name = names; *name; name++) {
        for (GStrv folder = io->has_program(io, *name) ? folders : NULL; folder && *folder; folder++) {
            g_autofree char *path = g_build_filename(*folder, *name, NULL);
            g_autofree char *target = io->read_link(io, path);
            if (io->has_path(io, path) && !(target && g_str_has_suffix(target, "ranktop")))
                return g_steal_pointer(&path);
        }
    }
    return NULL;
}

static gboolean present(Io *io)
{
    g_autofree char *program = find_program(io);
    return program != NULL;
}

/* "[[61029,1],5]" is rank 5 of the first job of mpirun 61029; job 0 is its daemons, and later ones are
 * spawned. */
static void add_process(Listing *listing, GHashTable *places, const char *const *cells)
{
    g_auto(GStrv) name = split_words(cells[CELL_NAME], "[],");
    if (g_strv_length(name) != 3 || !field_count(name[1]) || field_count(name[2]) >= RANK_LIMIT ||
        !field_count(cells[CELL_PID]))
        return;
    g_autofree char *id =
        field_count(name[1]) == 1 ? g_strdup(name[0]) : g_strconcat(name[0], "+", name[1], NULL);
    JobInfo *job = listing_job(listing, places, id);
    if (!job->name) {
        g_autofree char *alias = g_strdup_printf("[%s,%s]", name[0], name[1]);
        job->name = g_path_get_basename(cells[CELL_PROGRAM]);
        job->state = JOB_RUNNING;
        job_info_alias(job, alias);
    }
    job_info_place(job, field_count(name[2]), cells[CELL_NODE], (gint32)field_count(cells[CELL_PID]));
}

/* Builds differ in their columns, so each is found by its title. */
static void add_processes(Listing *listing, char *table)
{
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    guint columns[CELL_COUNT] = {0};
    for (const char *line; (line = next_line(&table));) {
        g_auto(GStrv) row = g_strsplit(line, "|", -1);
        const char *cells[CELL_COUNT] = {"", "", "", ""};
        for (guint column = 0; row[column]; column++) {
            g_strstrip(row[column]);
            for (guint cell = 0; cell < CELL_COUNT; cell++) {
                if (strstr(line, titles[CELL_NAME]) && g_str_equal(row[column], titles[cell]))
                    columns[cell] = column;
                else if (columns[cell] == column)
                    cells[cell] = row[column];
            }
        }
        if (g_str_has_prefix(cells[CELL_NAME], "[[") && columns[CELL_NODE])
            add_process(listing, places, cells);
    }
}

/* It sees only the jobs of the user who runs it. */
static Listing *list(Io *io, const Query *query, GError **error)
{
    g_autofree char *program = find_program(io);
    g_autofree char *user = io->owner(io, "/proc/self");
    const CommandRequest request = {.argv = WORDS(program), .set = WORDS(NESTED "=1")};
    if (!program)
        fail(error, RANKTOP_ERROR_FAILED,
             "Open MPI's orte-ps is not on PATH; from version 4 on, use --rmgr mpirun");
    g_autoptr(CommandResult) result = program ? io->run(io, &request, error) : NULL;
    if (!result)
        return NULL;
    if (result->status != 0) { /* its own complaint is a page long, and ends in a rule of dashes */
        fail(error, RANKTOP_ERROR_FAILED,
             "%s failed with status %d; without --rmgr orte, ranktop finds each mpirun by itself", program,
             result->status);
        return NULL;
    }
    Listing *listing = listing_new();
    if (query_wants(query, user))
        add_processes(listing, result->out->str);
    for (guint i = 0; i < listing->jobs->len; i++) {
        JobInfo *job = &g_array_index(listing->jobs, JobInfo, i);
        job->user = g_strdup(user);
        job_info_span_placements(job);
    }
    return listing;
}

/* On request only. The mpirun launcher finds the same jobs without connecting to them, and the orte-ps of
 * Open MPI 3.1 can fail whether or not a job runs. */
const Scheduler orte_scheduler = {
    .name = "orte",
    .summary = "Open MPI 1 to 3, through orte-ps",
    .on_request = TRUE,
    .present = present,
    .list = list,
};
