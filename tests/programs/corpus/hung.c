/* MPI jobs that hang. Where one rank is to blame, it is rank 1. */
#include "scenario.h"

#include <mpi.h>
#include <sys/resource.h>

#define WORLD MPI_COMM_WORLD

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int flag;
static volatile long beats;
static char large[1 << 20];

static void all_reduce(void)
{
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD);
}

static void receive_from(int source)
{
    MPI_Recv(large, 1, MPI_INT, source, 0, WORLD, MPI_STATUS_IGNORE);
}

static void *lock_twice(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex); /* the second lock */
    return unused;
}

static void self_deadlock(void)
{
    if (rank == odd)
        lock_twice(NULL);
    all_reduce();
}

static void busy_wait(void)
{
    while (rank == odd && !flag)
        continue;
    all_reduce();
}

static void sleep_loop(void)
{
    while (rank == odd && !flag)
        sleep(1);
    all_reduce();
}

static void lone_collective(void)
{
    if (rank == odd)
        all_reduce();
}

static void skipped_collective(void)
{
    if (rank != odd)
        all_reduce();
    MPI_Barrier(WORLD);
}

static void early_finalize(void)
{
    if (rank == odd)
        fprintf(stderr, "bad input\n");
    else
        all_reduce();
}

static void fewer_batches(void)
{
    for (int batch = 0; batch < (rank == odd ? 3 : 4); batch++)
        all_reduce();
    MPI_Scan(MPI_IN_PLACE, large, 1, MPI_INT, MPI_SUM, WORLD);
}

static void head_on_sends(void)
{
    MPI_Send(large, sizeof large, MPI_CHAR, rank ^ 1, 0, WORLD);
    MPI_Recv(large, sizeof large, MPI_CHAR, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
}

static void nobody_sends(void)
{
    receive_from(MPI_ANY_SOURCE);
}

static void wrong_tag(void)
{
    if (rank == 0)
        MPI_Send(large, 1, MPI_INT, 1, 7, WORLD);
    if (rank == odd)
        receive_from(0);
    MPI_Barrier(WORLD);
}

static void pass_down_the_line(void)
{
    receive_from(rank == 0 ? size - 1 : rank - 1);
}

static void lock_of_a_rank(void)
{
    const int fd = open("lock", O_RDWR | O_CREAT, 0600);
    if (rank == 0)
        flock(fd, LOCK_EX);
    MPI_Barrier(WORLD);
    if (rank == 1)
        flock(fd, LOCK_EX);
    pass_down_the_line();
}

static void lock_of_a_stranger(void)
{
    if (rank == odd) {
        FILE *holder = popen("setsid -f flock lock sh -c 'echo; exec sleep 600'", "r");
        fgetc(holder);
        flock(open("lock", O_RDWR), LOCK_EX);
    }
    pass_down_the_line();
}

static void killed(void)
{
    if (rank == odd) {
        usleep(100000);
        raise(SIGKILL);
    }
    all_reduce();
}

static void stopped(void)
{
    if (rank == odd)
        raise(SIGSTOP);
    all_reduce();
}

static void on_crash(int signal)
{
    (void)signal;
    pthread_mutex_lock(&mutex);
}

static void crash_handler(void)
{
    signal(SIGSEGV, on_crash);
    pthread_mutex_lock(&mutex);
    if (rank == odd)
        *(volatile int *)(long)flag = 1;
    all_reduce();
}

static void stalled_write(void)
{
    if (rank == odd &&
        (chdir(getenv("STALLED")) != 0 || write(creat("results", 0600), large, sizeof large) < 0))
        abort();
    all_reduce();
}

static void data_loader(void)
{
    int ends[2];
    if (rank == odd && pipe(ends) == 0) {
        if (fork() == 0)
            lock_twice(NULL);
        if (read(ends[0], large, 1) < 0)
            abort();
    }
    all_reduce();
}

static void stale_lock_file(void)
{
    close(open("stale", O_WRONLY | O_CREAT, 0600));
    while (open("stale", O_WRONLY | O_CREAT | O_EXCL, 0600) < 0)
        usleep(100000);
}

static void counted_polls(void)
{
    MPI_Request request;
    int done = 0;
    long spins = 0;
    if (rank == odd)
        pause();
    MPI_Irecv(large, 1, MPI_INT, 1, 0, WORLD, &request);
    for (; !done; spins++)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    printf("%ld\n", spins);
}

static void drowsy_probes(void)
{
    for (int found = 0; !found; usleep(1000))
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
}

static void *beat(void *unused)
{
    for (;; usleep(200000)) {
        printf("alive %ld\n", ++beats);
        fflush(stdout);
    }
    return unused;
}

static void heartbeat(void)
{
    sem_t never;
    sem_init(&never, 0, 0);
    start_thread(beat);
    if (rank == odd)
        sem_wait(&never);
    all_reduce();
}

static void joined_thread(void)
{
    if (rank == odd)
        pthread_join(start_thread(lock_twice), NULL);
    all_reduce();
}

static void openmp_barrier(void)
{
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < 3; i++)
        if (rank == odd && i == 2)
            lock_twice(NULL);
    all_reduce();
}

/* Stands in for the GPU's run-time, which spins or sleeps in a function of this name. */
__attribute__((noinline)) int cudaDeviceSynchronize(void);
int cudaDeviceSynchronize(void)
{
    while (!flag)
        usleep(1000);
    return flag;
}

static void gpu_wait(void)
{
    flag = cudaDeviceSynchronize();
}

static void stuck_beside_gpus(void)
{
    if (rank == odd)
        lock_twice(NULL);
    gpu_wait();
}

static void reduce_on_cue(void)
{
    all_reduce();
    while (access("go", F_OK) != 0)
        usleep(10000);
    for (;;)
        all_reduce();
}

static void dump_core(void)
{
    signal(SIGSEGV, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){1 << 20, 1 << 20});
    if (rank == odd && chdir(getenv("STALLED")) == 0)
        raise(SIGSEGV);
    all_reduce();
}

static const Scenario scenarios[] = {
    SCENARIO(self_deadlock),
    SCENARIO(busy_wait),
    SCENARIO(sleep_loop),
    SCENARIO(lone_collective),
    SCENARIO(skipped_collective),
    SCENARIO(early_finalize),
    SCENARIO(fewer_batches),
    SCENARIO(head_on_sends),
    SCENARIO(nobody_sends),
    SCENARIO(wrong_tag),
    SCENARIO(lock_of_a_rank),
    SCENARIO(lock_of_a_stranger),
    SCENARIO(killed),
    SCENARIO(stopped),
    SCENARIO(crash_handler),
    SCENARIO(stalled_write),
    SCENARIO(data_loader),
    SCENARIO(stale_lock_file),
    SCENARIO(counted_polls),
    SCENARIO(drowsy_probes),
    SCENARIO(heartbeat),
    SCENARIO(joined_thread),
    SCENARIO(openmp_barrier),
    SCENARIO(gpu_wait),
    SCENARIO(stuck_beside_gpus),
    SCENARIO(reduce_on_cue),
    SCENARIO(dump_core),
    {NULL, NULL},
};

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "late_start") == 0) {
        rank = atoi(getenv("SLURM_PROCID"));
        report();
        if (rank == odd)
            lock_twice(NULL);
    }
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD);
    report();
    const int status = run_scenario(scenarios, argv[1]);
    MPI_Finalize();
    return status;
}
