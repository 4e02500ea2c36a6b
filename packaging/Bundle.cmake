# Run while the tarball is made: adds what `program` needs and a bare machine may lack.
# The C library stays the machine's own, because it alone knows the site's users and hosts.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries DIRECTORIES ${library_folders}
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|libc|libm|libdl|librt|libpthread|libresolv)\\.so")
file(INSTALL ${libraries} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/ranktop FOLLOW_SYMLINK_CHAIN)

foreach(library ${libraries} ${linked_in} libc.a)
    get_filename_component(name ${library} NAME)
    execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" package "${owner}")
    if(package)
        configure_file(/usr/share/doc/${package}/copyright
                       ${CMAKE_INSTALL_PREFIX}/share/doc/ranktop/licences/${package} COPYONLY)
    endif()
endforeach()

foreach(terminal xterm xterm-256color screen screen-256color screen.xterm-256color tmux tmux-256color
                 rxvt-unicode rxvt-unicode-256color linux vt100 vt220)
    string(SUBSTRING ${terminal} 0 1 letter)
    find_file(${terminal}_entry ${letter}/${terminal} PATHS /lib/terminfo /usr/share/terminfo NO_DEFAULT_PATH)
    if(${terminal}_entry)
        configure_file(${${terminal}_entry} ${CMAKE_INSTALL_PREFIX}/share/ranktop/terminfo/${letter}/${terminal}
                       COPYONLY)
    endif()
endforeach()
