/* Starts the status service of a real libnccl with no GPU, in a rank that preloads this. NCCL would do so for
 * its first communicator, so there is none: the service knows only the job's processes.
 *
 * The two inner functions are at the offsets RAS_INIT and RAS_ADD. Ranks meet through files named peer.RANK.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    COMMUNICATOR_ROOM = 64 << 20,
    RECORD_ROOM = 256,
    PID_PLACE = 7, /* in ints, after an IPv6 socket address */
};

static long number(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 0) : 0;
}

static void move_record(long rank, int *record, const char *mode)
{
    char name[32];
    snprintf(name, sizeof name, "peer.%ld", rank);
    for (size_t moved = 0; !moved; usleep(20000)) {
        FILE *file = fopen(name, mode);
        if (!file)
            continue;
        moved = *mode == 'w' ? fwrite(record, RECORD_ROOM, 1, file) : fread(record, RECORD_ROOM, 1, file);
        fclose(file);
    }
}

__attribute__((constructor)) static void start(void)
{
    const struct link_map *library = dlopen(getenv("REAL_NCCL"), RTLD_LAZY);
    int (*const init)(void *, int *) = (void *)(library->l_addr + number("RAS_INIT"));
    int (*const add)(int *, int) = (void *)(library->l_addr + number("RAS_ADD"));
    /* It listens on the interface of this address, and fills in the port. */
    static int own[RECORD_ROOM / sizeof(int)];
    ((int (*)(void))(library->l_addr + number("NET_INIT")))();
    for (int i = 0; i < PID_PLACE; i++)
        own[i] = ((const int *)(library->l_addr + number("NET_ADDRESS")))[i];
    own[PID_PLACE] = getpid();
    if (init(calloc(1, COMMUNICATOR_ROOM), own) != 0)
        abort();
    move_record(number("SLURM_PROCID"), own, "w");
    for (long i = 0; i < number("SLURM_NTASKS"); i++) {
        int *record = calloc(1, RECORD_ROOM);
        move_record((number("SLURM_PROCID") + i) % number("SLURM_NTASKS"), record, "r");
        add(record, 1);
    }
}
