#include "backend/inspect/mpi/signature.h"

/* A letter for each argument.
 *
 *   read:     c communicator   r root   q requests   k their count
 *             p n t g  peer, count, type and tag of the send;  P N T G  of the receive
 *   supplied: b B buffers   m u count and type of a collective's other side   o operation   i info
 *             v counts   d displacements   w types   x group   h MPI_COMM_TYPE_SHARED   f file name
 *             s somewhere to write   z zeros   j ones   0 1 2 those numbers */
struct Signature {
    const char *names; /* each between spaces */
    const char *letters;
};

static const Signature signatures[] = {
    {" Send Ssend Bsend Rsend ", "bntpgc"},
    {" Recv ", "BNTPGcs"},
    {" Sendrecv ", "bntpgBNTPGcs"},
    {" Sendrecv_replace ", "bntpgPGcs"},
    {" Probe ", "PGcs"},
    {" Mprobe ", "PGcss"},
    {" Wait ", "qs"},
    {" Waitall ", "kqB"},
    {" Waitany ", "kqss"},
    {" Waitsome ", "kqsbB"},
    {" Barrier ", "c"},
    {" Bcast ", "bntrc"},
    {" Reduce ", "bBntorc"},
    {" Allreduce Scan Exscan Reduce_scatter_block ", "bBntoc"},
    {" Reduce_scatter ", "bBvuoc"},
    {" Gather ", "bntBmurc"},
    {" Scatter ", "bmuBntrc"},
    {" Gatherv ", "bntBvdurc"},
    {" Scatterv ", "bvduBntrc"},
    {" Allgather Alltoall Neighbor_allgather Neighbor_alltoall ", "bntBmuc"},
    {" Allgatherv Neighbor_allgatherv ", "bntBvduc"},
    {" Alltoallv Neighbor_alltoallv ", "bvduBvduc"},
    {" Alltoallw Neighbor_alltoallw ", "bvzwBvzwc"},
    {" Comm_dup ", "cs"},
    {" Comm_dup_with_info ", "cis"},
    {" Comm_split ", "c12s"},
    {" Comm_split_type ", "ch2is"},
    {" Comm_create ", "cxs"},
    {" Intercomm_merge ", "c0s"},
    {" Cart_create ", "c1jz0s"},
    {" Cart_sub ", "cjs"},
    {" Graph_create ", "c1zz0s"},
    {" Dist_graph_create ", "c0zzzzi0s"},
    {" Dist_graph_create_adjacent ", "c0zz0zzi0s"},
    {" Win_create ", "b21ics"},
    {" Win_create_dynamic ", "ics"},
    {" Win_allocate Win_allocate_shared ", "21icss"},
    {" File_open ", "cf2is"},
};

/* Where the arrays are in the second large scratch room, behind the receive buffer. */
enum {
    ARRAY_SIZE = 16 << 20,
    COUNTS_AT = 128 << 20,
    DISPLACEMENTS_AT = COUNTS_AT + ARRAY_SIZE,
    TYPES_AT = DISPLACEMENTS_AT + ARRAY_SIZE,
    ZEROS_AT = TYPES_AT + ARRAY_SIZE,
    ONES_AT = ZEROS_AT + ARRAY_SIZE,
    DIMENSION_LIMIT = 16,
};

/* The letter of each Argument, or of the one that it follows from. */
static const char argument_letters[ARGUMENT_LIMIT + 1] = "ccrqkpgntnPGNTN";

const Signature *signature_find(const char *name)
{
    g_autofree char *word = g_strdup_printf(" %s ", name + strlen("MPI_"));
    for (guint i = 0; i < G_N_ELEMENTS(signatures); i++)
        if (strstr(signatures[i].names, word))
            return &signatures[i];
    return NULL;
}

gboolean signature_has(const Signature *signature, Argument argument)
{
    return strchr(signature->letters, argument_letters[argument]) != NULL;
}

gboolean signature_is_collective(const Signature *signature)
{
    return !strpbrk(signature->letters, "pPq");
}

Arguments arguments_none(void)
{
    Arguments arguments;
    for (guint i = 0; i < ARGUMENT_LIMIT; i++)
        arguments.of[i] = ARGUMENT_NONE;
    return arguments;
}

static guint64 write_array(const MpiLibrary *library, guint at, guint count, guint width, guint64 first,
                           guint64 step)
{
    const guint64 address = replica_large_scratch(library->replica, 1) + at;
    count = MIN(count, ARRAY_SIZE / width);
    g_autofree guint8 *bytes = g_malloc((gsize)count * width);
    for (guint i = 0; i < count; i++, first += step)
        memcpy(bytes + (gsize)i * width, &first, width);
    replica_write(library->replica, address, bytes, (gsize)count * width);
    return address;
}

static guint64 group_of(MpiLibrary *library, guint64 comm)
{
    const guint64 result = library_scratch(library, SCRATCH_RESULT);
    return CALL_MPI(library, "Comm_group", comm, result) ? library_read_handle(library, result) : 0;
}

static guint64 supply(MpiLibrary *library, char letter, const Arguments *arguments, guint count_width)
{
    const guint peers = (guint)library_comm(library, 0)->peer_count;
    const guint64 count = (guint64)arguments->of[ARGUMENT_RECEIVE_COUNT];
    const guint64 type = (guint64)arguments->of[ARGUMENT_RECEIVE_TYPE];
    switch (letter) {
    case 'b':
    case 'B':
        return replica_large_scratch(library->replica, letter == 'B');
    case 'm':
        return count;
    case 'u':
        return type;
    case 'o':
        return library->constants[CONSTANT_SUM];
    case 'i':
        return library->constants[CONSTANT_NO_INFO];
    case 'v':
        return write_array(library, COUNTS_AT, peers, count_width, count, 0);
    case 'd':
        return write_array(library, DISPLACEMENTS_AT, peers, count_width, 0, count);
    case 'w':
        return write_array(library, TYPES_AT, peers, library->family->handle_size, type, 0);
    case 'z':
        return replica_large_scratch(library->replica, 1) + ZEROS_AT;
    case 'j':
        return write_array(library, ONES_AT, DIMENSION_LIMIT, sizeof(gint32), 1, 0);
    case 'f':
        return write_array(library, ONES_AT, 1, sizeof(gint32), 'f', 0);
    case 'x':
        return group_of(library, (guint64)arguments->of[ARGUMENT_COMM]);
    case 'h':
        return (guint64)library->family->shared_split;
    case 's':
        return library_scratch(library, SCRATCH_STATUS);
    default:
        return (guint64)(letter - '0');
    }
}

guint64 signature_prepare(MpiLibrary *library, const BlockedCall *call, const Arguments *arguments)
{
    g_autofree char *large_name = g_strconcat(call->name, "_c", NULL);
    const gboolean large = call->entry == library_function(library, "P", large_name) ||
                           call->entry == library_symbol(library, large_name);
    const char *letters = signature_find(call->name)->letters;
    guint64 values[REPLICA_ARGUMENT_LIMIT];
    for (guint i = 0; letters[i]; i++) {
        const char *read = strchr(argument_letters, letters[i]);
        values[i] = read ? (guint64)arguments->of[read - argument_letters]
                         : supply(library, letters[i], arguments, large ? sizeof(gint64) : sizeof(gint32));
    }
    return replica_prepare_call(library->replica, call->entry, values, strlen(letters), call->frames.base);
}
