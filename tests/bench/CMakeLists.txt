add_executable(simulator simulator.c)
target_link_libraries(simulator test_helpers)

add_executable(replay replay.c)
target_link_libraries(replay backend)

add_executable(read_mpi read_mpi.c)
target_link_libraries(read_mpi backend)

add_executable(search search.c)
target_link_libraries(search backend)
