// Arrow IPC through the C ABI: by path and descriptor, and from each device.
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journeys.h"

#define IPC(...) (&(arrowdev_ipc_options){.struct_size = sizeof(arrowdev_ipc_options), __VA_ARGS__})

static arrowdev_stream stream_of(struct batch batch, int copies) {
  arrowdev_array arrays[] = {batch.array, batch.array};
  arrowdev_layout layout = layout_of(batch.field);
  arrowdev_stream stream;
  CHECK_OK(arrowdev_stream_create(layout, arrays, copies, &stream, ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  return stream;
}

static void write_batch(struct batch batch, int copies, const char* path, const arrowdev_ipc_options* options) {
  arrowdev_stream stream = stream_of(batch, copies);
  CHECK_OK(arrowdev_ipc_write(stream, path, options, PATIENCE, ERR));
  CHECK_OK(arrowdev_stream_close(stream, ERR));
}

// The stream is closed before the last batch is read, which must not matter.
static void check_and_close(arrowdev_stream stream, struct batch want, int copies) {
  arrowdev_array arrays[2], none;
  for (int i = 0; i < copies; i++) CHECK_OK(arrowdev_stream_next(stream, PATIENCE, &arrays[i], ERR));
  CHECK_STATUS(ARROWDEV_END, arrowdev_stream_next(stream, PATIENCE, &none, ERR));
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  for (int i = 0; i < copies; i++) {
    struct ArrowArray host;
    CHECK_OK(arrowdev_array_export_cpu(arrays[i], NULL, 0, NULL, &host, NULL, ERR));
    array_close(arrays[i]);
    check_host_rows(want.field, &host, want.rows);
    if (host.release) host.release(&host);
  }
}

DEVICE_TEST(every_layout_is_written_and_read_back) {
  struct batch batch = device_batch(every_layout, 70, 1);
  const char* path = test_temp_path("batches");
  for (int32_t form = ARROWDEV_FORM_STREAM; form <= ARROWDEV_FORM_FILE; form++) {
    for (int32_t codec = ARROWDEV_COMPRESSION_NONE; codec <= ARROWDEV_COMPRESSION_ZSTD; codec++) {
      arrowdev_stream stream;
      write_batch(batch, 2, path, IPC(.form = form, .compression = codec));
      CHECK_OK(arrowdev_ipc_open(path, &stream, ERR));
      check_and_close(stream, batch, 2);
    }
  }
  batch_close(batch);
}

TEST(an_empty_pipe_times_out_and_is_read_later) {
  struct batch batch = host_batch(plain_batch, 5, 2);
  arrowdev_stream incoming, outgoing = stream_of(batch, 1);
  arrowdev_array none;
  int ends[2];
  CHECK_EQ(pipe(ends), 0);
  CHECK_OK(arrowdev_ipc_open_descriptor(ends[0], &incoming, ERR));
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_stream_next(incoming, MOMENT, &none, ERR));
  CHECK_OK(arrowdev_stream_cancel(incoming, ERR));
  CHECK_STATUS(ARROWDEV_CANCELLED, arrowdev_stream_next(incoming, -1, &none, ERR));
  CHECK_OK(arrowdev_ipc_write_descriptor(outgoing, ends[1], NULL, PATIENCE, ERR));
  check_and_close(incoming, batch, 1);
  CHECK((fcntl(ends[0], F_GETFL) & O_NONBLOCK) == 0);
  CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
  CHECK_OK(arrowdev_stream_close(outgoing, ERR));
  batch_close(batch);
}

TEST(a_closed_pipe_is_an_error_and_not_a_fatal_signal) {
  struct batch batch = host_batch(plain_batch, 5, 3);
  arrowdev_stream stream = stream_of(batch, 1);
  int ends[2];
  CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
  CHECK_FAILS(arrowdev_ipc_write_descriptor(stream, ends[1], NULL, PATIENCE, ERR), ARROWDEV_IO, "broken pipe");
  check_and_close(stream, batch, 1);
  batch_close(batch);
}

TEST(a_bad_input_is_named_with_its_cause) {
  struct batch batch = host_batch(plain_batch, 50, 4);
  const char* path = test_temp_path("input");
  arrowdev_stream stream;
  arrowdev_array none;
  CHECK_FAILS(arrowdev_ipc_open(path, &stream, ERR), ARROWDEV_NOT_FOUND, path);
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_ipc_open(NULL, &stream, ERR));
  CHECK_FAILS(arrowdev_ipc_open_descriptor(-1, &stream, ERR), ARROWDEV_INVALID_ARGUMENT, "not open");

  struct stat whole;
  write_batch(batch, 1, path, NULL);
  CHECK(stat(path, &whole) == 0 && truncate(path, whole.st_size - 20) == 0);
  CHECK_OK(arrowdev_ipc_open(path, &stream, ERR));
  CHECK_FAILS(arrowdev_stream_next(stream, PATIENCE, &none, ERR), ARROWDEV_INVALID_DATA, "truncated");
  CHECK_OK(arrowdev_stream_close(stream, ERR));

  FILE* other = fopen(path, "w");
  CHECK(other != NULL && fputs("PAR1....PAR1", other) >= 0 && fclose(other) == 0);
  CHECK_FAILS(arrowdev_ipc_open(path, &stream, ERR), ARROWDEV_INVALID_DATA, "Parquet");
  batch_close(batch);
}

DEVICE_TEST(every_integration_file_is_valid_on_the_device) {
  glob_t files;
  char pattern[4096];
  snprintf(pattern, sizeof pattern, "%s/generated_*", test_shared_path("arrow-gold"));
  CHECK_EQ(glob(pattern, 0, NULL, &files), 0);
  int64_t rows = 0;
  for (size_t i = 0; i < files.gl_pathc; i++) {
    arrowdev_stream stream;
    arrowdev_array batch;
    int32_t status;
    CHECK_OK(arrowdev_ipc_open(files.gl_pathv[i], &stream, ERR));
    while ((status = arrowdev_stream_next(stream, PATIENCE, &batch, ERR)) == ARROWDEV_OK) {
      arrowdev_array moved = to_device(batch);
      CHECK_OK(arrowdev_array_validate(moved, OPTIONS(.flags = ARROWDEV_VALIDATE_FULL), PATIENCE, ERR));
      rows += describe(moved).length;
      array_close(moved);
      array_close(batch);
    }
    CHECK_STATUS(ARROWDEV_END, status);
    CHECK_OK(arrowdev_stream_close(stream, ERR));
  }
  CHECK_GT(rows, 0);
  globfree(&files);
}
