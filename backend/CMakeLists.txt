add_layer(backend rmgr PkgConfig::GIO PkgConfig::SSH2 PkgConfig::UNWIND ${IBERTY})
