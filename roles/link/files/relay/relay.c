// Usage: relay TAP TAP DELAY_NS BITS_PER_SECOND QUEUE_BYTES
//
// A delay link between two tap devices, for kernels without netem. Each frame waits in a
// queue, takes its length's time at the rate (0 for none), and arrives the delay later. tbf cannot
// stand in for the rate: its bucket passes a whole packet in no time, and a classical handshake is
// hardly more. The relay prints a line when it is ready, and ends when a device is deleted.

#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { kLargestFrame = 65536 + 18, kBatch = 16 };
static const int64_t kSecond = 1000000000;
// Frames that are due within this time share one wake-up, or a fast link would take a whole CPU.
static const int64_t kShortestSleep = 40000;

struct frame {
  struct frame* next;
  int64_t due;
  size_t size;
  uint8_t bytes[];
};

struct direction {
  int from, to;
  struct frame *first, *last;
  // When the frames so far will have left the queue.
  int64_t idle_at;
};

static int64_t delay, rate, queue_bytes;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

static int64_t sending_time(int64_t bytes) { return rate ? (int64_t)(bytes * 8e9 / rate) : 0; }

static int attach(const char* name) {
  struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};
  snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
  const int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
  if (tap < 0 || ioctl(tap, TUNSETIFF, &request) != 0) {
    err(1, "cannot attach to %s", name);
  }
  return tap;
}

static void take(struct direction* way) {
  static uint8_t buffer[kLargestFrame];
  for (int count = 0; count < kBatch; count++) {
    const ssize_t size = read(way->from, buffer, sizeof(buffer));
    if (size < 0) {
      if (errno == EAGAIN) {
        return;
      }
      exit(0);
    }
    const int64_t arrival = now();
    if (way->idle_at - arrival > sending_time(queue_bytes)) {
      continue;
    }
    struct frame* frame = malloc(sizeof(*frame) + size);
    if (frame == NULL) {
      err(1, "cannot keep a frame");
    }
    way->idle_at = (way->idle_at > arrival ? way->idle_at : arrival) + sending_time(size);
    *frame = (struct frame){.due = way->idle_at + delay, .size = size};
    memcpy(frame->bytes, buffer, size);
    *(way->first ? &way->last->next : &way->first) = frame;
    way->last = frame;
  }
}

// Returns when the next frame is due.
static int64_t deliver(struct direction* way) {
  for (int count = 0; count < kBatch && way->first && way->first->due <= now(); count++) {
    struct frame* frame = way->first;
    way->first = frame->next;
    if (write(way->to, frame->bytes, frame->size) < 0 && errno == EBADFD) {
      exit(0);
    }
    free(frame);
  }
  return way->first ? way->first->due : INT64_MAX;
}

int main(int argc, char** argv) {
  if (argc != 6) {
    errx(2, "usage: relay TAP TAP DELAY_NS BITS_PER_SECOND QUEUE_BYTES");
  }
  const int one = attach(argv[1]), other = attach(argv[2]);
  delay = atoll(argv[3]);
  rate = atoll(argv[4]);
  queue_bytes = atoll(argv[5]);
  // A busy endpoint must not add to the delay. Where this is refused, the probe shows the effect.
  sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
  prctl(PR_SET_TIMERSLACK, 1);
  puts("ready");
  fflush(stdout);

  struct direction ways[] = {{.from = one, .to = other}, {.from = other, .to = one}};
  for (;;) {
    const int64_t due[] = {deliver(&ways[0]), deliver(&ways[1])};
    int64_t wait = (due[0] < due[1] ? due[0] : due[1]) - now();
    wait = wait <= 0 ? 0 : wait < kShortestSleep ? kShortestSleep : wait;
    struct pollfd taps[] = {{.fd = one, .events = POLLIN}, {.fd = other, .events = POLLIN}};
    ppoll(taps, 2, &(struct timespec){wait / kSecond, wait % kSecond}, NULL);
    for (int side = 0; side < 2; side++) {
      if (taps[side].revents) {
        take(&ways[side]);
      }
    }
  }
}
