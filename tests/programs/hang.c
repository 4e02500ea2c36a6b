/* hang [RANK]: that rank (1 by default) sticks in await_halo while the others wait in MPI_Allreduce.
 * Each rank prints where it runs, and logs the signals that it catches in signals.RANK. */
#include <fcntl.h>
#include <mpi.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const logged_signals[NSIG] = {
    [SIGHUP] = "HUP\n",   [SIGINT] = "INT\n",   [SIGUSR1] = "USR1\n",
    [SIGUSR2] = "USR2\n", [SIGTERM] = "TERM\n", [SIGCONT] = "CONT\n",
};
static int signal_log;
static sem_t halo;

static void log_signal(int number)
{
    if (write(signal_log, logged_signals[number], strlen(logged_signals[number])) < 0)
        _exit(EXIT_FAILURE);
    if (number == SIGTERM || number == SIGINT) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void log_signals(int rank)
{
    char path[32];
    snprintf(path, sizeof path, "signals.%d", rank);
    signal_log = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);
    for (int number = 1; number < NSIG; number++)
        if (logged_signals[number])
            sigaction(number, &(struct sigaction){.sa_handler = log_signal, .sa_flags = SA_RESTART}, NULL);
}

static void report(int rank)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    printf("rank %d on %s pid %d\n", rank, host, getpid());
    fflush(stdout);
}

static __attribute__((noinline)) void await_halo(void)
{
    while (sem_wait(&halo) != 0)
        continue;
}

static __attribute__((noinline)) double residual(double local)
{
    double total = 0;
    MPI_Allreduce(&local, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

int main(int argc, char **argv)
{
    int stuck = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sem_init(&halo, 0, 0);
    log_signals(rank);
    double error = residual(1);
    report(rank);
    if (rank == stuck)
        await_halo();
    residual(error);
    MPI_Finalize();
    return 0;
}
