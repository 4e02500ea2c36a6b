# `ranktop` is the one target that builds all that is installed.
add_executable(write_manual write_manual.c)
target_link_libraries(write_manual tui)
set(man ${PROJECT_BINARY_DIR}/share/man)
add_custom_command(OUTPUT ${man}/man1/ranktop.1 COMMAND ${RANKTOP_WRITE_MANUAL} ${man}
                   DEPENDS ${RANKTOP_WRITE_MANUAL})
add_custom_target(manual DEPENDS ${man}/man1/ranktop.1)
add_dependencies(ranktop ranktop-agent demo_job manual)

configure_file(modulefile.in modulefile @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/modulefile DESTINATION share/modulefiles/ranktop
        RENAME ${PROJECT_VERSION})
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME ranktop)
install(FILES completion.zsh DESTINATION share/zsh/site-functions RENAME _ranktop)
install(DIRECTORY ${man} DESTINATION share)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/ranktop)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/ranktop RENAME copyright)

# The tarball's libraries. The older kind of search path also holds for what those libraries load.
set_property(TARGET ranktop APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib/ranktop")
target_link_options(ranktop PRIVATE -Wl,--disable-new-dtags)
install(CODE "set(program \"$<TARGET_FILE:ranktop>\")
              set(linked_in \"${static_libraries};${IBERTY}\")
              set(library_folders \"${CJSON_LIBDIR}\")"
        SCRIPT Bundle.cmake COMPONENT bundle EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/PerGenerator.cmake)
set(CPACK_PACKAGE_FILE_NAME ranktop-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The ranktop authors")
set(CPACK_PACKAGE_DESCRIPTION "Shows what a parallel job's ranks are doing, says why it hangs, and ends the hang.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ncurses-base)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openssh-client)
include(CPack)
