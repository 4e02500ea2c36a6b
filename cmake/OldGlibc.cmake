# Links against the older glibc whose root is RANKTOP_OLD_GLIBC, so that the result starts on older systems.
#
# Only linking differs from a plain build. This machine's shared libraries ask for its own glibc by version, but
# their static forms name no version, and so bind to the old one. glibc itself stays shared, because only the site's
# own knows its users and hosts. The agent is static, and keeps the compiler's.
set(old_glibc_options -Wl,--sysroot=${RANKTOP_OLD_GLIBC} -B${RANKTOP_OLD_GLIBC}/usr/lib64
                      -L${RANKTOP_OLD_GLIBC}/usr/lib64)
add_link_options("$<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,ranktop-agent>>:${old_glibc_options}>")

# cJSON has no static form, but asks little of glibc; the tarball holds a copy.
foreach(name gio-2.0 gobject-2.0 gmodule-2.0 glib-2.0 ffi pcre2-8 selinux ssh2 crypto unwind-generic unwind dw elf
             z lzma bz2 ncursesw tinfo)
    find_library(${name}_archive lib${name}.a REQUIRED)
    list(APPEND static_libraries ${${name}_archive})
endforeach()

# Every layer needs GLib, so its place in a link is after them all. Debian's static libunwind cannot be in a PIE.
set_target_properties(PkgConfig::GIO PkgConfig::SSH2 PkgConfig::UNWIND PkgConfig::CURSES
                      PROPERTIES INTERFACE_LINK_LIBRARIES "")
set_property(TARGET PkgConfig::GLIB PROPERTY INTERFACE_LINK_LIBRARIES -no-pie -Wl,--gc-sections -Wl,--start-group
             ${static_libraries} -Wl,--end-group old_glibc m pthread dl rt resolv)
