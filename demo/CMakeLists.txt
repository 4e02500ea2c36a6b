# The job of `ranktop demo`, built on a stand-in for MPI. Its source lies beside it: for the source view, and
# to be compiled against a real MPI where there is one.
set(folder libexec/ranktop/demo)
set(heat ${PROJECT_BINARY_DIR}/${folder}/heat)
set(sources heat.c cheap_wait.c)

# A specimen, so not built as a target: it is never optimized, sanitized or stripped, and its debug info
# names plain "heat.c" wherever it was built.
add_custom_command(OUTPUT ${heat} DEPENDS heat.c stand_in/mpi.c stand_in/mpi.h
                   COMMAND ${CMAKE_C_COMPILER} -g -O0 -Wall -fdebug-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}=.
                           -Istand_in heat.c stand_in/mpi.c -pthread ${old_glibc_options} -o ${heat}
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
add_custom_target(demo_job DEPENDS ${heat})
install(PROGRAMS ${heat} DESTINATION ${folder})

foreach(source ${sources})
    configure_file(${source} ${PROJECT_BINARY_DIR}/${folder}/${source} COPYONLY)
endforeach()
install(FILES ${sources} DESTINATION ${folder})
