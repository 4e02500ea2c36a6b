/* Solves a Poisson problem with PETSc again and again: `poisson SCENARIO GUILTY_RANK [PETSC_OPTION...]`. */
#if __has_include(<petscksp.h>) /* so that the lint does not need PETSc */
#include <petscksp.h>

#define CHECK(call) PetscCallAbort(PETSC_COMM_WORLD, call)

enum {
    SIDE = 200,
    FAULTY_STEP = 2
};

static Mat laplacian(void)
{
    Mat matrix;
    PetscInt first, end;
    CHECK(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, SIDE * SIDE, SIDE * SIDE, 5, NULL, 2,
                       NULL, &matrix));
    CHECK(MatGetOwnershipRange(matrix, &first, &end));
    for (PetscInt row = first; row < end; row++) {
        const PetscInt columns[] = {row, row - SIDE, row + SIDE < SIDE * SIDE ? row + SIDE : -1,
                                    row % SIDE ? row - 1 : -1, (row + 1) % SIDE ? row + 1 : -1};
        const PetscScalar values[] = {4, -1, -1, -1, -1};
        CHECK(MatSetValues(matrix, 1, &row, 5, columns, values, INSERT_VALUES));
    }
    CHECK(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    CHECK(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    return matrix;
}

static void write_solution(Vec solution)
{
    PetscViewer viewer;
    CHECK(PetscViewerASCIIOpen(PETSC_COMM_WORLD, "solution.txt", &viewer));
    CHECK(VecView(solution, viewer));
    CHECK(PetscViewerDestroy(&viewer));
}

static void add_sources(Vec load)
{
    CHECK(VecSetValue(load, 0, 1, ADD_VALUES));
    CHECK(VecAssemblyBegin(load));
    CHECK(VecAssemblyEnd(load));
}

int main(int argc, char **argv)
{
    int rank;
    Vec solution, load;
    KSP solver;
    PetscReal norm;
    if (argc < 3 || PetscInitialize(&argc, &argv, NULL, NULL))
        return 2;
    MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
    const char *scenario = argv[1];
    const int guilty = rank == atoi(argv[2]);
    Mat matrix = laplacian();
    CHECK(MatCreateVecs(matrix, &solution, &load));
    CHECK(VecSet(load, 1));
    CHECK(KSPCreate(PETSC_COMM_WORLD, &solver));
    CHECK(KSPSetOperators(solver, matrix, matrix));
    CHECK(KSPSetTolerances(solver, 1e-12, PETSC_DEFAULT, PETSC_DEFAULT, 10));
    CHECK(KSPSetFromOptions(solver));
    for (long step = 0;; step++) {
        const int goes_wrong = guilty && step == FAULTY_STEP;
        if (step == FAULTY_STEP) {
            puts("in phase");
            fflush(stdout);
        }
        if (!(goes_wrong && strcmp(scenario, "skipped_assembly") == 0))
            add_sources(load);
        if (strcmp(scenario, "skipped_assembly") == 0)
            CHECK(PetscBarrier((PetscObject)solver));
        if (strcmp(scenario, "write") == 0)
            write_solution(load);
        else
            CHECK(KSPSolve(solver, load, solution));
        if (goes_wrong && strcmp(scenario, "lone_norm") == 0)
            CHECK(VecNorm(solution, NORM_1, &norm));
        if (step == FAULTY_STEP && strcmp(scenario, "lone_norm") == 0)
            CHECK(PetscBarrier((PetscObject)solver));
    }
}
#endif
