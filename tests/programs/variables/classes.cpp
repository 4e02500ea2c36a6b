#include <array>
#include <cstdio>
#include <map>
#include <string>
#include <unistd.h>
#include <vector>

struct Base {
    int id = 4;
    virtual ~Base() = default;
};

struct Solver : Base {
    static int count;
    std::string name = "cg";
    std::vector<int> sizes{3, 4};

    __attribute__((noinline)) void run(const std::vector<double> &field, const std::string &title)
    {
        std::array<int, 2> pair{5, 6};
        std::map<int, int> table{{1, 2}};
        std::vector<std::string> words{"a", std::string(20, 'b')};
        std::vector<int> empty;
        // clang-format off
        for (int turn = 3; turn < 4; turn++) std::puts("ready"), std::fflush(stdout), pause();
        // clang-format on
        std::printf("%p %p %p %p\n", this, &field, &title, &pair);
    }
};

int main()
{
    Solver solver;
    solver.run(std::vector<double>(1000, 0.25), std::string("nul\0inside", 10));
}
