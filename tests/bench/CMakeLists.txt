add_executable(simulator simulator.c)
target_link_libraries(simulator test_helpers)

add_executable(replay replay.c)
target_link_libraries(replay backend)
