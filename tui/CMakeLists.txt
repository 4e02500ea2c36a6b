add_layer(tui backend PkgConfig::CURSES)
