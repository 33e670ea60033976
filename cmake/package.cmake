# What `cmake --install` and CPack give. Nothing in it names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gk)

install(TARGETS gk_program)
install(TARGETS gk EXPORT gk)
install(DIRECTORY runtime/include/gk TYPE INCLUDE)
install(EXPORT gk NAMESPACE gk:: FILE gk-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(gk-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${gk_BINARY_DIR}/gk-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH up_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(cmake/gk.pc.in gk.pc @ONLY)
install(FILES ${gk_BINARY_DIR}/gk.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# gk_install_manual(<kind> <path under the data folder>) installs what `gk manual <kind>` prints.
function(gk_install_manual kind path)
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path FILENAME name)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:gk_program>\" manual ${kind}
    OUTPUT_FILE \"${gk_BINARY_DIR}/manual.${kind}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${gk_BINARY_DIR}/manual.${kind} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endfunction()
gk_install_manual(man man/man1/gk.1)
gk_install_manual(bash bash-completion/completions/gk)
gk_install_manual(zsh zsh/site-functions/_gk)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The gk project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS g++)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
include(CPack)
