add_layer(tui backend PkgConfig::CURSES)

add_executable(ranktop cli/main.c)
target_link_libraries(ranktop tui)
place_program(ranktop bin)
