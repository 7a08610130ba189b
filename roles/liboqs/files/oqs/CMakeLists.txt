# Builds the liboqs release in ../source into libquiclab_oqs.so.
cmake_minimum_required(VERSION 3.22)
project(quiclab_oqs C ASM)

# Without OpenSSL, liboqs has its own hashes and takes random bytes from the kernel, so it costs
# the same under every TLS library.
set(OQS_USE_OPENSSL OFF CACHE BOOL "")
# Every implementation is compiled, and the CPU's features choose among them at run time.
set(OQS_DIST_BUILD ON CACHE BOOL "")
set(OQS_BUILD_ONLY_LIB ON CACHE BOOL "")
foreach(family $ENV{LEFT_OUT})
  set(OQS_ENABLE_${family} OFF CACHE BOOL "" FORCE)
endforeach()
# liboqs turns frame pointers off after all other flags, and perf needs them. Its older releases
# make errors of warnings that their compilers did not have.
string(APPEND CMAKE_C_COMPILE_OBJECT " -fno-omit-frame-pointer -Wno-error")
add_subdirectory(../source liboqs EXCLUDE_FROM_ALL)

add_library(quiclab_oqs MODULE quiclab_oqs.c)
target_compile_options(quiclab_oqs PRIVATE -Wall -Wextra)
target_include_directories(quiclab_oqs SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/liboqs/include)
find_package(Threads REQUIRED)
target_link_libraries(quiclab_oqs PRIVATE oqs Threads::Threads)
# liboqs's symbols stay out of the dynamic table, where releases would clash. perf reads .symtab.
target_link_options(quiclab_oqs PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs,-z,noexecstack)

install(TARGETS quiclab_oqs DESTINATION lib)
install(FILES quiclab_oqs.h DESTINATION include)
