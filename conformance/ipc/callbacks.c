// Arrow IPC through the caller's own callbacks.
#include "journeys.h"

// A file in memory, which moves at most 7 bytes a call.
struct memory {
  char bytes[1 << 17];
  int64_t size, position;
  int32_t failure;  // What every other call returns.
  int calls, releases;
};

static struct memory memory;

static int32_t step(int64_t size, int64_t left, int64_t* done, arrowdev_error* error) {
  if (memory.failure != ARROWDEV_OK && memory.calls++ % 2 == 0) {
    strcpy(error->message, "the tape snapped");
    return memory.failure;
  }
  *done = size < left ? size : left;
  if (*done > 7) *done = 7;
  return ARROWDEV_OK;
}

static int32_t read_memory(void* context, void* into, int64_t size, int64_t* done, arrowdev_error* error) {
  CHECK(context == &memory);
  int32_t status = step(size, memory.size - memory.position, done, error);
  if (status != ARROWDEV_OK) return status;
  memcpy(into, memory.bytes + memory.position, (size_t)*done);
  memory.position += *done;
  return ARROWDEV_OK;
}

static int32_t write_memory(void* context, const void* bytes, int64_t size, int64_t* done, arrowdev_error* error) {
  CHECK(context == &memory);
  int32_t status = step(size, (int64_t)sizeof memory.bytes - memory.size, done, error);
  if (status != ARROWDEV_OK) return status;
  memcpy(memory.bytes + memory.size, bytes, (size_t)*done);
  memory.size += *done;
  return ARROWDEV_OK;
}

static int32_t seek_memory(void* context, int64_t offset, int32_t whence, int64_t* position, arrowdev_error* error) {
  (void)context, (void)error;
  int64_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? memory.position : memory.size;
  *position = memory.position = from + offset;
  return ARROWDEV_OK;
}

static void release_memory(void* context) { ((struct memory*)context)->releases++; }

static int32_t write_batch(struct batch batch, int32_t form) {
  arrowdev_layout layout = layout_of(batch.field);
  arrowdev_stream stream;
  arrowdev_ipc_options options = {.struct_size = sizeof options, .form = form};
  CHECK_OK(arrowdev_stream_create(layout, &batch.array, 1, &stream, ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  int32_t status = arrowdev_ipc_write_callback(stream, write_memory, &memory, &options, PATIENCE, ERR);
  CHECK_OK(arrowdev_stream_close(stream, NULL));
  return status;
}

static arrowdev_stream open_memory(arrowdev_seek_fn seek) {
  arrowdev_stream stream;
  memory.releases = 0;
  CHECK_OK(arrowdev_ipc_open_callback(read_memory, seek, release_memory, &memory, &stream, ERR));
  return stream;
}

static int32_t next_despite_timeouts(arrowdev_stream stream, arrowdev_array* array) {
  int32_t status;
  do status = arrowdev_stream_next(stream, PATIENCE, array, ERR);
  while (status == ARROWDEV_TIMEOUT);
  return status;
}

static void check_and_close(arrowdev_stream stream, struct batch want) {
  arrowdev_array got, none;
  struct ArrowArray host;
  CHECK_OK(next_despite_timeouts(stream, &got));
  CHECK_STATUS(ARROWDEV_END, next_despite_timeouts(stream, &none));
  CHECK_EQ(memory.releases, 0);
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  CHECK_EQ(memory.releases, 1);
  CHECK_OK(arrowdev_array_export_cpu(got, NULL, 0, NULL, &host, NULL, ERR));
  array_close(got);
  check_host_rows(want.field, &host, want.rows);
  if (host.release) host.release(&host);
}

TEST(two_streams_and_a_file_follow_one_another_through_callbacks) {
  struct batch first = host_batch(every_layout, 9, 1), second = host_batch(plain_batch, 5, 2);
  memset(&memory, 0, sizeof memory);
  CHECK_OK(write_batch(first, ARROWDEV_FORM_STREAM));
  CHECK_OK(write_batch(second, ARROWDEV_FORM_STREAM));
  CHECK_OK(write_batch(first, ARROWDEV_FORM_FILE));
  for (int seeks = 0; seeks < 2; seeks++) {
    memory.position = 0;
    check_and_close(open_memory(seeks ? seek_memory : NULL), first);
    check_and_close(open_memory(seeks ? seek_memory : NULL), second);
    check_and_close(open_memory(seeks ? seek_memory : NULL), first);
  }
  batch_close(first);
  batch_close(second);
}

TEST(a_read_callback_that_times_out_loses_nothing) {
  struct batch batch = host_batch(plain_batch, 5, 3);
  for (int32_t form = ARROWDEV_FORM_STREAM; form <= ARROWDEV_FORM_FILE; form++) {
    memset(&memory, 0, sizeof memory);
    CHECK_OK(write_batch(batch, form));
    memory.failure = ARROWDEV_TIMEOUT;
    check_and_close(open_memory(NULL), batch);
    memory.position = 0;
    check_and_close(open_memory(seek_memory), batch);
  }
  batch_close(batch);
}

static int32_t forget_the_count(void* context, void* into, int64_t size, int64_t* done, arrowdev_error* error) {
  (void)context, (void)into, (void)size, (void)done, (void)error;
  return ARROWDEV_OK;
}

TEST(a_failed_callback_is_never_a_clean_end) {
  struct batch batch = host_batch(plain_batch, 5, 4);
  arrowdev_stream stream;
  memset(&memory, 0, sizeof memory);
  memory.failure = ARROWDEV_END;
  CHECK_FAILS(write_batch(batch, ARROWDEV_FORM_STREAM), ARROWDEV_IO, "the tape snapped");
  CHECK_FAILS(arrowdev_ipc_open_callback(read_memory, seek_memory, release_memory, &memory, &stream, ERR),
              ARROWDEV_INVALID_DATA, "empty");
  CHECK_FAILS(arrowdev_ipc_open_callback(read_memory, seek_memory, release_memory, &memory, &stream, ERR), ARROWDEV_IO,
              "the tape snapped");
  CHECK_FAILS(arrowdev_ipc_open_callback(forget_the_count, seek_memory, NULL, NULL, &stream, ERR), ARROWDEV_IO,
              "the read callback gave -1");
  CHECK_FAILS(arrowdev_ipc_open_callback(NULL, NULL, release_memory, &memory, &stream, ERR), ARROWDEV_INVALID_ARGUMENT,
              "NULL");
  CHECK_EQ(memory.releases, 0);
  batch_close(batch);
}
