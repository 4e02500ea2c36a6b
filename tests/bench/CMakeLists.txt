add_executable(simulator simulator.c)
target_link_libraries(simulator test_helpers)
