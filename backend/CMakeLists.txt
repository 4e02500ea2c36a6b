add_layer(backend rmgr PkgConfig::GIO PkgConfig::SSH2 PkgConfig::UNWIND ${IBERTY})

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
endif()
place_program(ranktop-agent libexec/ranktop)

# It is loaded into users' programs, so it takes none of this build's sanitizers.
add_library(ranktop-allow MODULE allow/main.c)
target_compile_options(ranktop-allow PRIVATE -fno-sanitize=all)
target_link_options(ranktop-allow PRIVATE -fno-sanitize=all)
set_target_properties(ranktop-allow PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/ranktop)
install(TARGETS ranktop-allow LIBRARY DESTINATION libexec/ranktop)
add_dependencies(ranktop-agent ranktop-allow)
