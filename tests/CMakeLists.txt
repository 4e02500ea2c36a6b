add_executable(runner runner.c)
target_link_libraries(runner backend)

add_subdirectory(unit)
add_subdirectory(fuzz)
add_subdirectory(bench)

# All of a layer, linked with only the layers below it: a call upward has nothing to link to.
file(GENERATE OUTPUT empty_main.c CONTENT "int main(void) { return 0; }\n")
foreach(layer rmgr backend)
    add_executable(${layer}_alone ${CMAKE_CURRENT_BINARY_DIR}/empty_main.c)
    target_link_libraries(${layer}_alone -Wl,--whole-archive ${layer} -Wl,--no-whole-archive)
endforeach()

set(RANKTOP_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that has pytest")

# Each test_*.py in the folder is a test, with the given properties.
function(add_pytest_folder folder)
    file(GLOB tests CONFIGURE_DEPENDS ${folder}/test_*.py)
    foreach(source ${tests})
        get_filename_component(name ${source} NAME_WE)
        add_test(NAME ${folder}/${name} COMMAND ${RANKTOP_PYTHON} -m pytest -q ${source})
        set_tests_properties(${folder}/${name} PROPERTIES TIMEOUT 600 ${ARGN}
                             ENVIRONMENT "RANKTOP_BUILD=${PROJECT_BINARY_DIR};PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
    endforeach()
endfunction()

# Screen tests see each other's jobs, so they take turns. A cluster test gets one of two clusters to itself.
add_pytest_folder(screen LABELS screen RESOURCE_LOCK this_machine COST 1)
add_pytest_folder(cluster LABELS cluster RESOURCE_GROUPS clusters:1 COST 2)

# These run again under the sanitizers, with the unit and fuzz tests: the first few in `./run test`, all in test-all.
get_directory_property(sanitized TESTS)
list(FILTER sanitized INCLUDE REGEX "^screen/|^cluster/test_(commands|dashboard|sick_nodes|slurm|verdict|watchdog)$")
set_property(TEST ${sanitized} APPEND PROPERTY LABELS all-sanitizers)
list(FILTER sanitized INCLUDE REGEX "^screen/test_(agent|lone_processes|recordings|snapshots|stacks)$")
set_property(TEST ${sanitized} APPEND PROPERTY LABELS quick-sanitizers)
