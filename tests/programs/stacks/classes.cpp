// Namespaces, a template, an inlined method and a virtual call.
#include "common.h"

namespace solver
{
template <typename Cell> struct Grid {
    Cell cell;
    __attribute__((always_inline)) void wait()
    {
        pause();
        NO_TAIL_CALL();
    }
    OWN_FRAME void step(int count)
    {
        wait();
        cell += count;
    }
};

struct Driver {
    virtual void run();
};

namespace
{
OWN_FRAME void iterate(int count)
{
    Grid<double> grid{};
    grid.step(count);
    NO_TAIL_CALL();
}
} // namespace

OWN_FRAME void Driver::run()
{
    iterate(getpid());
    NO_TAIL_CALL();
}
} // namespace solver

int main()
{
    solver::Driver driver;
    solver::Driver *volatile chosen = &driver;
    say_ready();
    chosen->run();
    return 0;
}
