// What the endpoint gives the nginx that is linked into it.

#ifndef QUICLAB_NGINX_H
#define QUICLAB_NGINX_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  // nginx has read its configuration, and is about to accept connections.
  void (*started)(void* ssl_ctx);
  // Returns the length of the body for a request's path, or -1 to refuse it.
  int64_t (*accept)(int socket, const uint8_t* path, size_t path_length);
  // Returns the next part of the body, which stays valid.
  const uint8_t* (*next)(size_t* length);
  // The request's connection has closed, after this many bytes of the body were written to it.
  void (*closed)(uint64_t written);
} quiclab_nginx_hooks;

extern const quiclab_nginx_hooks* quiclab_nginx;

// nginx's own main.
int nginx_main(int argc, char* const* argv);

#endif
