add_layer(rmgr PkgConfig::GLIB PkgConfig::CJSON m)
