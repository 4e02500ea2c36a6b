# add_layer(NAME LIBRARY...): a static library of every source below this folder but programs' main.c and guests.
function(add_layer name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$|/backend/guest/")
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${ARGN})
    # Parsing GLib is much of a build. The plain one still does it per file, and so finds missing includes.
    if(RANKTOP_SANITIZE)
        target_precompile_headers(${name} PRIVATE <glib.h>)
    endif()
endfunction()

# Builds a program into the same folder of the build tree as of an install, so that both find their files.
function(place_program target folder)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    install(TARGETS ${target} RUNTIME DESTINATION ${folder})
endfunction()
