/* quiet SCENARIO: lone processes that are easily misjudged. */
#include "common.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile long served;

static void lock_twice(void)
{
    pthread_mutex_lock(&lock);
    say_ready();
    pthread_mutex_lock(&lock);
}

static void sleep_in_handler(int number)
{
    say_ready();
    sleep(3600 + (unsigned)number);
}

static void sleep_in_informed_handler(int number, siginfo_t *info, void *context)
{
    sleep_in_handler(number + (info == context));
}

/* The handler blocks every signal, and so the fatal ones too. */
static void handle(int number, int informed)
{
    struct sigaction action = {.sa_handler = sleep_in_handler};
    if (informed)
        action = (struct sigaction){.sa_sigaction = sleep_in_informed_handler, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
    if (number == SIGSEGV)
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    raise(number);
}

static OWN_FRAME void count_in_floats(void)
{
    say_ready();
    for (double sum = 0;; sum++)
        __asm__ volatile("" : : "X"(sum));
}

/* Only a global shows its work, which a process that is no child of its own hands it now and then. */
static void serve(void)
{
    sem_t *work = mmap(NULL, sizeof *work, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(work, 1, 0);
    if (fork() == 0) {
        if (fork() == 0)
            while (usleep(400000) == 0)
                sem_post(work);
        _exit(0);
    }
    say_ready();
    while (sem_wait(work) == 0)
        served++;
}

int main(int argc, char **argv)
{
    const char *scenario = argv[argc - 1];
    if (strstr(scenario, "handler"))
        handle(strstr(scenario, "segv") ? SIGSEGV : SIGUSR1, strstr(scenario, "informed") != NULL);
    if (strcmp(scenario, "floats") == 0)
        count_in_floats();
    if (strcmp(scenario, "server") == 0)
        serve();
    if (strcmp(scenario, "wild_remainder") == 0) {
        say_ready();
        syscall(SYS_nanosleep, &(struct timespec){.tv_sec = 3600}, (void *)-1L);
    }
    lock_twice();
    return 0;
}
