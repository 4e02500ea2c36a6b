# Each test_*.c is a program; the other sources here are helpers that all of them may use.
file(GLOB helpers CONFIGURE_DEPENDS *.c)
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")

add_library(test_helpers STATIC ${helpers})
target_link_libraries(test_helpers PUBLIC tui)
target_compile_definitions(test_helpers PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")

foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} test_helpers)
    add_test(NAME unit/${name} COMMAND runner $<TARGET_FILE:${name}>)
    set_tests_properties(unit/${name} PROPERTIES LABELS unit TIMEOUT 120)
endforeach()
