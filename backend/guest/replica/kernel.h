/* The replica's own system calls. It has no C library, since it runs with another process's thread pointer.
 */
#pragma once

#include <sys/syscall.h>

static inline long kernel6(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* Both give a negative errno on failure. */
static inline long kernel(long number, long a, long b, long c)
{
    return kernel6(number, a, b, c, 0, 0, 0);
}
