# The job of `ranktop demo`, built on a stand-in for MPI. Its source lies beside it: for the source view, and
# to be compiled against a real MPI where there is one.
set(folder libexec/ranktop/demo)

# It is a specimen, not part of the program: no optimizer and no sanitizers, whatever the build.
add_executable(heat heat.c stand_in/mpi.c)
target_include_directories(heat PRIVATE stand_in)
target_compile_options(heat PRIVATE -g -O0 -fno-sanitize=all -Wno-unused-parameter
                       -fdebug-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}=. -fdebug-prefix-map=${PROJECT_BINARY_DIR}=.)
target_link_options(heat PRIVATE -fno-sanitize=all)
set_target_properties(heat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
install(PROGRAMS $<TARGET_FILE:heat> DESTINATION ${folder}) # not as a target, which packaging would strip

foreach(source heat.c cheap_wait.c)
    configure_file(${source} ${PROJECT_BINARY_DIR}/${folder}/${source} COPYONLY)
    install(FILES ${source} DESTINATION ${folder})
endforeach()
