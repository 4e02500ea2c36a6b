/* PE 0 waits for a flag that nobody sets, and the others for it. */
#include <shmem.h>

static long flag;

int main(void)
{
    shmem_init();
    if (shmem_my_pe() == 0)
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
    shmem_barrier_all();
    shmem_finalize();
    return 0;
}
