add_layer(backend rmgr PkgConfig::GIO PkgConfig::SSH2 PkgConfig::UNWIND ${IBERTY} m)

file(GLOB_RECURSE shared_sources ../rmgr/*.[ch] ../rmgr/*.def *.[ch])
set(build_id ${CMAKE_CURRENT_BINARY_DIR}/build_id.c)
add_custom_command(OUTPUT ${build_id} DEPENDS ${shared_sources} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                   COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION} -DOUTPUT=${build_id} -P cmake/BuildId.cmake)
target_sources(backend PRIVATE ${build_id})

# The replica has no C library, lies at REPLICA_START, and travels inside the agent. Other processors have none.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    file(GLOB replica_sources CONFIGURE_DEPENDS guest/replica/*.c)
    add_executable(ranktop-replica ${replica_sources})
    target_compile_options(ranktop-replica PRIVATE -O2 -ffreestanding -fpie -fno-sanitize=all -fno-stack-protector
                           -fcf-protection=none -fno-jump-tables)
    target_link_options(ranktop-replica PRIVATE -fno-sanitize=all -nostdlib -static -s
                        LINKER:-Ttext-segment=0x3d0000000000,--no-relax,-z,noexecstack)
    set(replica $<TARGET_FILE:ranktop-replica>)
endif()
set(replica_program ${CMAKE_CURRENT_BINARY_DIR}/replica_program.c)
add_custom_command(OUTPUT ${replica_program} DEPENDS ${replica} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                   COMMAND ${CMAKE_COMMAND} -DINPUT=${replica} -DNAME=replica_program -DOUTPUT=${replica_program}
                           -P cmake/Embed.cmake)
target_sources(backend PRIVATE ${replica_program})

# The agent takes from the layers' archives only what it calls, and none of the libraries that the rest needs.
# It is static so that it can travel to a bare node; the sanitizers cannot be.
add_executable(ranktop-agent agent/main.c)
add_dependencies(ranktop-agent backend rmgr)
set(agent_archives $<TARGET_FILE:backend> $<TARGET_FILE:rmgr>)
target_include_directories(ranktop-agent PRIVATE ${GLIB_INCLUDE_DIRS})
if(RANKTOP_SANITIZE)
    target_link_libraries(ranktop-agent ${agent_archives} PkgConfig::GLIB PkgConfig::UNWIND ${IBERTY} m)
else()
    target_link_libraries(ranktop-agent -static -Wl,--gc-sections ${agent_archives} ${UNWIND_STATIC_LDFLAGS}
                          ${GLIB_STATIC_LDFLAGS} ${IBERTY} lzma m)
    # GLib names getpwuid, which a static program should not call. The agent does not.
    include(CheckLinkerFlag)
    check_linker_flag(C LINKER:--no-warnings LINKER_CAN_BE_QUIET)
    target_link_options(ranktop-agent PRIVATE $<$<BOOL:${LINKER_CAN_BE_QUIET}>:LINKER:--no-warnings>)
endif()
place_program(ranktop-agent libexec/ranktop)

# These run in or beside users' programs, so they take none of this build's sanitizers or libraries.
add_library(ranktop-allow MODULE guest/allow/main.c)
add_library(ranktop-events MODULE guest/rank_events/main.c)
add_executable(ranktop-rank guest/rank/main.c)
place_program(ranktop-rank libexec/ranktop)
foreach(guest ranktop-allow ranktop-events ranktop-rank)
    target_compile_options(${guest} PRIVATE -fno-sanitize=all)
    target_link_options(${guest} PRIVATE -fno-sanitize=all)
    set_target_properties(${guest} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/ranktop)
    add_dependencies(ranktop-agent ${guest})
endforeach()
target_link_libraries(ranktop-events ${CMAKE_DL_LIBS})
install(TARGETS ranktop-allow ranktop-events LIBRARY DESTINATION libexec/ranktop)
