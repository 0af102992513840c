// A worker process sends Arrow batches through an arena, and its parent moves them to a device.
//
//   demo [--device NAME] [FILE]
//
// The data goes through twice. The first pass checks every value against the source. The second
// is timed, which the checking would otherwise swamp.
#define _POSIX_C_SOURCE 200809L

#include "demo.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TIMEOUT_NS INT64_C(120000000000)
#define CAPACITY (64 << 20)

static arrowdev_error error;

static void fail(const char* message) {
  fprintf(stderr, "demo: %s\n", message);
  exit(1);
}

static void must(int32_t status) {
  if (status != ARROWDEV_OK) fail(error.message);
}

static int64_t counter(int32_t id) {
  int64_t value;
  must(arrowdev_counter_read(id, 0, 0, &value, &error));
  return value;
}

static int64_t bytes_copied(void) {
  return counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST) + counter(ARROWDEV_COUNTER_BYTES_HOST_TO_DEVICE) +
         counter(ARROWDEV_COUNTER_BYTES_DEVICE_TO_HOST) + counter(ARROWDEV_COUNTER_BYTES_DEVICE_TO_DEVICE);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// A socket carries only the start of each pass, and the worker's count of what it copied.
static void tell(int socket, int64_t value) {
  if (send(socket, &value, sizeof value, MSG_NOSIGNAL) != sizeof value) fail("the other process has gone");
}

static bool hear(int socket, int64_t* value) {
  return recv(socket, value, sizeof *value, MSG_WAITALL) == sizeof *value;
}

// ---- The worker ----

// The sample is made ahead, so that the timed pass does not measure the making.
static arrowdev_stream open_sample(void) {
  struct ArrowArrayStream source;
  arrowdev_stream stream;
  arrowdev_layout layout;
  arrowdev_array batches[SAMPLE_BATCHES];
  sample_stream(&source);
  must(arrowdev_stream_import_cpu(&source, &stream, &error));
  must(arrowdev_stream_layout(stream, TIMEOUT_NS, &layout, &error));
  for (int i = 0; i < SAMPLE_BATCHES; i++) must(arrowdev_stream_next(stream, TIMEOUT_NS, &batches[i], &error));
  must(arrowdev_stream_close(stream, &error));

  must(arrowdev_stream_create(layout, batches, SAMPLE_BATCHES, &stream, &error));
  for (int i = 0; i < SAMPLE_BATCHES; i++) must(arrowdev_array_close(batches[i], &error));
  must(arrowdev_layout_close(layout, &error));
  return stream;
}

static int run_worker(const char* token, const char* path) {
  arrowdev_arena arena;
  arrowdev_writer writer;
  must(arrowdev_arena_attach(token, TIMEOUT_NS, &arena, &error));
  must(arrowdev_writer_open(arena, -1, &writer, NULL, &error));

  for (int pass = 0; pass < 2; pass++) {
    arrowdev_stream stream;
    if (path) {
      must(arrowdev_ipc_open(path, &stream, &error));
    } else {
      stream = open_sample();
    }
    int64_t start, before = bytes_copied();
    tell(STDIN_FILENO, 0);
    if (!hear(STDIN_FILENO, &start)) return 1;

    if (arrowdev_writer_send_stream(writer, stream, 0, -1, &error) != ARROWDEV_OK) {
      arrowdev_writer_fail(writer, error.message, NULL);  // The parent reports it.
      return 1;
    }
    must(arrowdev_writer_finish(writer, &error));
    tell(STDIN_FILENO, bytes_copied() - before);
    must(arrowdev_stream_close(stream, &error));
  }
  must(arrowdev_writer_close(writer, &error));
  must(arrowdev_arena_close(arena, &error));
  return 0;
}

static int start_worker(const char* program, arrowdev_arena arena, const char* path) {
  arrowdev_arena_info info;
  ARROWDEV_INIT(&info);
  must(arrowdev_arena_describe(arena, &info, &error));

  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0) fail("cannot make a socket");
  pid_t child = fork();
  if (child < 0) fail("cannot start the worker");
  if (child == 0) {
    close(sockets[0]);
    dup2(sockets[1], STDIN_FILENO);
    execlp(program, program, "--worker", info.token, path, (char*)NULL);
    _exit(127);
  }
  close(sockets[1]);
  return sockets[0];
}

// ---- The parent's own reading of the source ----

// A batch that is too big for the arena arrives in pieces, so rows are matched one by one.
struct source {
  struct ArrowArrayStream stream;
  struct ArrowSchema schema;
  struct ArrowArray batch;
  int64_t row;
};

static void open_source(struct source* source, const char* path) {
  memset(source, 0, sizeof *source);
  if (path) {
    arrowdev_stream file;
    must(arrowdev_ipc_open(path, &file, &error));
    must(arrowdev_stream_export_cpu(file, NULL, TIMEOUT_NS, &source->stream, &error));
    must(arrowdev_stream_close(file, &error));
  } else {
    sample_stream(&source->stream);
  }
  if (source->stream.get_schema(&source->stream, &source->schema) != 0) {
    fail(source->stream.get_last_error(&source->stream));
  }
}

static bool has_row(struct source* source) {
  while (!source->batch.release || source->row == source->batch.length) {
    if (source->batch.release) source->batch.release(&source->batch);
    if (source->stream.get_next(&source->stream, &source->batch) != 0) {
      fail(source->stream.get_last_error(&source->stream));
    }
    if (!source->batch.release) return false;
    source->row = 0;
  }
  return true;
}

static void check_values(arrowdev_array array, struct source* source) {
  arrowdev_options options;
  ARROWDEV_INIT(&options);
  options.flags = ARROWDEV_ALLOW_COPY;
  struct ArrowSchema schema;
  struct ArrowArray got;
  must(arrowdev_array_export_cpu(array, &options, TIMEOUT_NS, &schema, &got, NULL, &error));

  if (!same_schema(&schema, &source->schema)) fail("the schema differs from the source's");
  for (int64_t row = 0; row < got.length; row++, source->row++) {
    if (!has_row(source)) fail("more rows arrived than the source has");
    if (!same_value(&schema, &got, row, &source->batch, source->row)) fail("a row differs from the source");
  }
  schema.release(&schema);
  got.release(&got);
}

// ---- The parent ----

struct pass {
  int64_t batches, rows, events;
  int64_t into_arena, out_of_arena, staged, onto_device;  // Bytes copied.
  double seconds;
};

static bool receive_batch(arrowdev_reader reader, const arrowdev_transfer_options* target, struct source* source,
                          struct pass* pass) {
  arrowdev_array received, moved;
  struct ArrowDeviceArray in_arena, on_device;

  int64_t before = bytes_copied();
  int32_t status = arrowdev_reader_receive_array(reader, -1, NULL, TIMEOUT_NS, &received, NULL, &error);
  if (status == ARROWDEV_END) return false;
  must(status);
  must(arrowdev_array_export(received, NULL, TIMEOUT_NS, NULL, &in_arena, &error));
  pass->out_of_arena += bytes_copied() - before;
  pass->batches++;
  pass->rows += in_arena.array.length;
  in_arena.array.release(&in_arena.array);

  before = bytes_copied();
  int64_t on_host = counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST);
  must(arrowdev_array_transfer(received, target, TIMEOUT_NS, &moved, &error));
  must(arrowdev_array_close(received, &error));  // Its unit returns once the copy is done.
  must(arrowdev_array_export(moved, NULL, TIMEOUT_NS, NULL, &on_device, &error));
  must(arrowdev_event_wait(&on_device, TIMEOUT_NS, &error));
  pass->events += on_device.sync_event != NULL;
  on_host = counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST) - on_host;
  pass->staged += on_host;
  pass->onto_device += bytes_copied() - before - on_host;

  // A real consumer would launch its kernels over on_device here.
  if (source) check_values(moved, source);
  on_device.array.release(&on_device.array);
  must(arrowdev_array_close(moved, &error));
  return true;
}

static struct pass run_pass(arrowdev_reader reader, int worker, const arrowdev_transfer_options* target,
                            struct source* source) {
  struct pass pass = {0};
  int64_t ready;
  if (!hear(worker, &ready)) fail("the worker could not start");
  double start = seconds();
  tell(worker, 0);
  while (receive_batch(reader, target, source, &pass)) continue;
  pass.seconds = seconds() - start;
  if (!hear(worker, &pass.into_arena)) fail("the worker ended early");
  return pass;
}

static void print_hop(const char* hop, int64_t bytes) {
  printf("  %-24s %12" PRId64 " bytes (%.1f MiB)\n", hop, bytes, (double)bytes / (1 << 20));
}

static int run_parent(const char* program, const char* device_name, const char* path) {
  arrowdev_device_info device;
  ARROWDEV_INIT(&device);
  must(arrowdev_device_find(device_name, &device, &error));
  arrowdev_transfer_options target;
  ARROWDEV_INIT(&target);
  target.flags = ARROWDEV_HAS_DEVICE_ID;
  target.device_type = device.device_type;
  target.device_id = device.device_id;

  struct source source;
  open_source(&source, path);
  printf("source      %s\n", path ? path : "made-up events, with strings, nulls and nested columns");
  if (device.reason == ARROWDEV_REASON_NONE) {
    printf("device      %s (%s)\n", device.name, device.model);
  } else {
    puts("device      the CPU, since no GPU was found; \"arrowdev doctor\" says why");
  }
  fflush(stdout);

  arrowdev_arena_options shape;
  ARROWDEV_INIT(&shape);
  shape.capacity = CAPACITY;
  arrowdev_arena arena;
  arrowdev_reader reader;
  must(arrowdev_arena_create(&shape, &arena, &error));
  must(arrowdev_reader_open(arena, NULL, &reader, &error));
  int status, worker = start_worker(program, arena, path);

  struct pass checked = run_pass(reader, worker, &target, &source);
  if (has_row(&source)) fail("some of the source's rows never arrived");
  source.schema.release(&source.schema);
  source.stream.release(&source.stream);
  printf("checked     %" PRId64 " rows in %" PRId64 " batches equal the source\n", checked.rows, checked.batches);

  must(arrowdev_reader_next_epoch(reader, &error));
  struct pass timed = run_pass(reader, worker, &target, NULL);
  if (timed.rows != checked.rows) fail("the two passes differ in their rows");
  if (wait(&status) < 0 || status != 0) fail("the worker failed");
  must(arrowdev_reader_close(reader, &error));
  must(arrowdev_arena_close(arena, &error));

  printf("throughput  %.2f GiB/s, %.1f million rows/s (%.3f s, without the checking)\n",
         (double)timed.into_arena / (1 << 30) / timed.seconds, (double)timed.rows / 1e6 / timed.seconds, timed.seconds);
  printf("events      %" PRId64 " batches came with a sync_event to wait on\n", timed.events);
  puts("copied");
  print_hop("worker to arena", timed.into_arena);
  print_hop("arena to parent", timed.out_of_arena);
  print_hop("staged on the host", timed.staged);
  print_hop("parent to device", timed.onto_device);
  return 0;
}

int main(int argc, char** argv) {
  must(ARROWDEV_ABI_CHECK(&error));
  if (argc > 2 && strcmp(argv[1], "--worker") == 0) return run_worker(argv[2], argv[3]);

  int next = argc > 2 && strcmp(argv[1], "--device") == 0 ? 3 : 1;
  if (argc > next + 1 || (argv[next] && argv[next][0] == '-')) fail("usage: demo [--device NAME] [FILE]");
  return run_parent(argv[0], next == 3 ? argv[2] : "best", argv[next]);
}
