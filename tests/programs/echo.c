/* Each rank prints where it runs, and in hexadecimal its arguments and $GREETING. It exits with $STATUS. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void print_bytes(const char *text)
{
    for (printf(" x"); text && *text; text++)
        printf("%02x", (unsigned char)*text);
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    char host[256] = "";
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    gethostname(host, sizeof host - 1);
    setvbuf(stdout, (char[BUFSIZ]){0}, _IOFBF, BUFSIZ);
    printf("rank %d of %d on %s says", rank, size, host);
    print_bytes(getenv("GREETING"));
    for (int i = 1; i < argc; i++)
        print_bytes(argv[i]);
    printf("\n");
    fflush(stdout);
    setvbuf(stdout, NULL, _IONBF, 0);
    MPI_Finalize();
    const char *status = getenv("STATUS");
    return status ? (int)strtol(status, NULL, 10) : 0;
}
