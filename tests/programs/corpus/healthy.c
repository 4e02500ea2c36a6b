/* MPI jobs that get somewhere, each in a way that looks like a hang from some side. */
#include "scenario.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define LONG_TIME 1000000000000L

static volatile long steps;
static long *volatile cells;

static void same_collective(void)
{
    for (long step = 0; step < LONG_TIME; step++)
        MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_MAX, WORLD);
}

static void bare_barriers(void)
{
    for (;;)
        MPI_Barrier(WORLD);
}

static void one_computes(void)
{
    if (rank == odd)
        compute(LONG_TIME);
}

static void global_only(void)
{
    for (; rank == odd; steps++)
        usleep(300000);
}

static void register_only(void)
{
    for (long step = 0; rank == odd && step < LONG_TIME; step++)
        sleep(1);
}

/* A long loop whose only state is in floating-point registers. */
static void floats_only(void)
{
    double angle = 1, speed = 0;
    for (double time = rank == odd ? 0 : 1e9; time < 1e9; time += 1e-3) {
#pragma GCC unroll 16
        for (int stage = 0; stage < 16; stage++) {
            speed -= 1e-4 * (angle - angle * angle * angle / 6);
            angle += 1e-4 * speed;
        }
    }
    printf("%g\n", angle);
}

static void heap_only(void)
{
    cells = memset(malloc(64 << 20), 1, 64 << 20);
    for (; rank == odd; cells[3]++)
        usleep(300000);
}

static void file_only(void)
{
    const int fd = open("results", O_WRONLY | O_CREAT, 0600);
    while (rank == odd && write(fd, "0\n", 2) == 2)
        usleep(400000);
}

static void output_only(void)
{
    while (rank == odd && write(1, ".", 1) == 1)
        sleep(1);
}

static void child_only(void)
{
    if (rank == odd && fork() == 0)
        for (;; steps++)
            usleep(200000);
    if (rank == odd)
        wait(NULL);
}

static void *count_slowly(void *unused)
{
    for (;; steps++)
        usleep(200000);
    return unused;
}

static void thread_only(void)
{
    if (rank == odd)
        pthread_join(start_thread(count_slowly), NULL);
}

static void unnamed_worker(void)
{
    sem_t done;
    sem_init(&done, 0, 0);
    if (rank == odd) {
        start_thread(count_slowly);
        sem_wait(&done);
    }
}

static void openmp_worker(void)
{
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++)
        if (rank == odd && i == 1)
            compute(LONG_TIME);
}

static void long_sleep(void)
{
    if (rank == odd)
        sleep(600);
}

static void clock_watch(void)
{
    for (const double start = MPI_Wtime(); rank == odd && MPI_Wtime() - start < 600;)
        usleep(20000);
}

static void calendar_watch(void)
{
    for (const time_t end = time(NULL) + 600; rank == odd && time(NULL) < end;)
        usleep(20000);
}

/* One call that lasts minutes, on data that never change. */
static void long_collective(void)
{
    enum {
        BLOCK = 1 << 16,
        BLOCKS = 1 << 14
    };
    MPI_Datatype again;
    MPI_Datatype often;
    MPI_Type_create_hvector(BLOCKS, BLOCK, 0, MPI_CHAR, &again);
    MPI_Type_create_hvector(BLOCKS, 1, 0, again, &often);
    MPI_Type_commit(&often);
    void *block = calloc(BLOCK, 1);
    void *gathered = calloc(BLOCK, size);
    MPI_Datatype slot;
    MPI_Type_create_resized(often, 0, BLOCK, &slot);
    MPI_Type_commit(&slot);
    for (;;)
        MPI_Gather(rank ? block : MPI_IN_PLACE, 1, often, gathered, 1, slot, 0, WORLD);
}

static void reduce_slowly(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    compute(LONG_TIME);
}

static void long_reduction(void)
{
    MPI_Op slow;
    int result;
    MPI_Op_create(reduce_slowly, 1, &slow);
    MPI_Reduce(&rank, &result, 1, MPI_INT, slow, 0, WORLD);
}

/* One call of very many small writes, by the one rank that has anything to write. */
static void long_file_write(void)
{
    enum {
        COUNT = 1 << 21
    };
    MPI_File file;
    MPI_Datatype scattered;
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "romio_ds_write", "disable");
    MPI_Type_create_resized(MPI_CHAR, 0, 2, &scattered);
    MPI_Type_commit(&scattered);
    MPI_File_open(WORLD, "field", MPI_MODE_WRONLY | MPI_MODE_CREATE, hints, &file);
    MPI_File_set_view(file, 0, MPI_CHAR, scattered, "native", hints);
    for (void *zeros = calloc(COUNT, 1); rank == odd;)
        MPI_File_write_at(file, 0, zeros, COUNT, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void token_ring(void)
{
    for (int token = 0;; token++) {
        if (rank || token)
            MPI_Recv(&token, 1, MPI_INT, (rank + size - 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
        usleep(1500000);
        MPI_Send(&token, 1, MPI_INT, (rank + 1) % size, 0, WORLD);
    }
}

static void probing_worker(void)
{
    double sum = 0;
    for (long step = 1; rank == odd; step++) {
        int found;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
        sum += 1.0 / (double)step;
        if (found)
            printf("%f\n", sum);
    }
}

static void busy_lock_holder(void)
{
    if (rank == odd) {
        fgetc(popen("setsid -f flock lock sh -c 'echo; while :; do :; done'", "r"));
        flock(open("lock", O_RDWR), LOCK_EX);
    }
}

static void writer_at_the_end(void)
{
    file_only();
    MPI_Finalize();
    exit(0);
}

static const Scenario scenarios[] = {
    SCENARIO(same_collective),  SCENARIO(bare_barriers),     SCENARIO(one_computes),
    SCENARIO(global_only),      SCENARIO(register_only),     SCENARIO(floats_only),
    SCENARIO(heap_only),        SCENARIO(file_only),         SCENARIO(output_only),
    SCENARIO(child_only),       SCENARIO(thread_only),       SCENARIO(unnamed_worker),
    SCENARIO(openmp_worker),    SCENARIO(long_sleep),        SCENARIO(clock_watch),
    SCENARIO(calendar_watch),   SCENARIO(long_collective),   SCENARIO(long_reduction),
    SCENARIO(long_file_write),  SCENARIO(token_ring),        SCENARIO(probing_worker),
    SCENARIO(busy_lock_holder), SCENARIO(writer_at_the_end), {NULL, NULL},
};

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD);
    report();
    const int status = run_scenario(scenarios, argv[1]);
    MPI_Barrier(WORLD);
    MPI_Finalize();
    return status;
}
