# OPENSSL_ROOT_DIR names the OpenSSL.
cmake_minimum_required(VERSION 3.22)
project(quiclab_slhdsa C)

set(OPENSSL_USE_STATIC_LIBS ON)
find_package(OpenSSL 3.5 REQUIRED COMPONENTS Crypto)

add_library(quiclab_oqs MODULE slhdsa.c)
target_compile_options(quiclab_oqs PRIVATE -Wall -Wextra -Werror)
target_include_directories(quiclab_oqs PRIVATE ../oqs)
target_link_libraries(quiclab_oqs PRIVATE OpenSSL::Crypto)
# OpenSSL's symbols stay out of the dynamic table, where they would clash with BoringSSL's.
target_link_options(quiclab_oqs PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs,-z,noexecstack)

install(TARGETS quiclab_oqs DESTINATION lib)
