# The package that carries LSQUIC has only a Cargo build, at -O1 and against another BoringSSL.
cmake_minimum_required(VERSION 3.22)
project(lsquic C)

set(SOURCE "" CACHE PATH "The package's csrc directory")
find_path(BORINGSSL_INCLUDE openssl/is_boringssl.h REQUIRED)

set(library ${SOURCE}/lsquic/liblsquic)
if(EXISTS ${library}/ls-qpack/lsqpack.c)
  # Upstream's tree. Its list of sources is stable; the options of its top-level project are not.
  file(STRINGS ${library}/CMakeLists.txt listed REGEX "^ +(lsquic_|ls-qpack/|\\.\\./lshpack/)[A-Za-z0-9_]+\\.c$")
  list(TRANSFORM listed REPLACE "^ +" "${library}/")
  execute_process(
      COMMAND perl ${library}/gen-verstrs.pl ${SOURCE}/lsquic/include/lsquic.h ${PROJECT_BINARY_DIR}/versions.c
      COMMAND_ERROR_IS_FATAL ANY)
  add_library(lsquic STATIC ${listed} ${library}/ls-sfparser.c ${PROJECT_BINARY_DIR}/versions.c)
  target_include_directories(lsquic PRIVATE ${library}/ls-qpack)
  target_compile_definitions(lsquic PRIVATE XXH_HEADER_NAME="lsquic_xxhash.h")
  find_library(ZLIB libz.a REQUIRED)
  install(FILES ${ZLIB} DESTINATION lib)
else()
  file(GLOB sources ${library}/ls*.c)
  # Google QUIC, which the package replaces with stubs.
  set(gquic
      chsk_stream crt_compress crypto frame_common frame_reader frame_writer full_conn handshake headers_stream
      hspack_valid mini_conn packet_gquic parse_Q046 parse_Q050 parse_gquic_be shsk_stream xxhash)
  list(JOIN gquic "|" gquic)
  list(FILTER sources EXCLUDE REGEX "/lsquic_(${gquic})\\.c$")
  add_library(lsquic STATIC ${sources} ${SOURCE}/lsqpack/lsqpack.c ${SOURCE}/lsqpack/deps/xxhash/xxhash.c)
  target_include_directories(lsquic PRIVATE ${SOURCE}/lsqpack ${SOURCE}/lsqpack/deps/xxhash)
  target_compile_definitions(lsquic PRIVATE XXH_HEADER_NAME="xxhash.h")
endif()

set_target_properties(lsquic PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(lsquic PRIVATE ${SOURCE}/lsquic/include ${library} ${SOURCE}/lshpack ${BORINGSSL_INCLUDE})
target_compile_definitions(lsquic PRIVATE
    HAVE_BORINGSSL
    NDEBUG
    LSQPACK_ENC_LOGGER_HEADER="lsquic_qpack_enc_logger.h"
    LSQPACK_DEC_LOGGER_HEADER="lsquic_qpack_dec_logger.h")
# Position-independent code would otherwise inline no function that another file can call.
target_compile_options(lsquic PRIVATE -O3 -fno-semantic-interposition)

install(TARGETS lsquic DESTINATION lib)
install(DIRECTORY ${SOURCE}/lsquic/include/ DESTINATION include)
