# OPENSSL_ROOT_DIR names the OpenSSL. The recipe adds catalogue.h.
cmake_minimum_required(VERSION 3.22)
project(quiclab_provider CXX)

set(OPENSSL_USE_STATIC_LIBS ON)
find_package(OpenSSL 3.5 REQUIRED COMPONENTS Crypto)

add_library(quiclab_provider STATIC kem.cc provider.cc signature.cc)
set_target_properties(quiclab_provider PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(quiclab_provider PRIVATE cxx_std_17)
target_compile_options(quiclab_provider PRIVATE -Wall -Wextra -Werror)
target_include_directories(quiclab_provider PRIVATE ../oqs)
target_link_libraries(quiclab_provider PRIVATE OpenSSL::Crypto)

install(TARGETS quiclab_provider DESTINATION lib)
