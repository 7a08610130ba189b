---
# nginx is built as a library, so that the endpoint can check the payload and read the handshake back.
nginx_server_recipe:
  name: libnginx
  component: nginx
  version: 1.18.0
  source:
    debian: nginx
    suite: bullseye
    version: 1.18.0-6.1+deb11u3
    sha256: b6363e6f68c1bb0498ef7ad4f53485adb86cfa0e5297d512ad0b249a5d359dd6
  layouts:
    # nginx's repository has the configure script in auto/, and its release tarballs have it at the top.
    - {marker: auto/configure, copy: {.: .}, prepare: [[cp, source/auto/configure, source/]]}
  files: [nginx_module]
  needs: [openssl]
  steps:
    - [env, --chdir=source, ./configure, --add-module=$WORK/nginx_module, --with-http_ssl_module,
       --with-http_v2_module,
       --with-cc-opt=-O3 -I$OPENSSL_PREFIX/include -DOPENSSL_SUPPRESS_DEPRECATED -Wno-error,
       --with-ld-opt=-L$OPENSSL_PREFIX/lib -pthread,
       --without-pcre, --without-http_rewrite_module, --without-http_gzip_module, --without-http_proxy_module,
       --without-http_fastcgi_module, --without-http_uwsgi_module, --without-http_scgi_module,
       --without-http_grpc_module, --without-http_memcached_module]
    - [make, -C, source, -f, objs/Makefile, -j$JOBS, binary]
    - [objcopy, --redefine-sym, main=nginx_main, source/objs/src/core/nginx.o]
    - [install, -D, --mode=0644, --target-directory=$PREFIX/include, nginx_module/quiclab_nginx.h]
    - [mkdir, $PREFIX/lib]
    - [find, source/objs, -name, "*.o", -exec, ar, qcs, $PREFIX/lib/libnginx.a, "{}", +]

nginx_recipe:
  name: nginx
  version: 1.18.0 with curl 7.74.0
  packages: [libclang-dev]
  needs: [openssl, nghttp2, curl, libnginx]
  endpoint:
    role: nginx
    environment: {OPENSSL_DIR: $OPENSSL_PREFIX}
