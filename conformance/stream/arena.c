// A reader as a stream, and a stream pumped into a writer.
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "journeys.h"
#include "toy_producer.h"

struct pipe {
  arrowdev_writer writer;
  arrowdev_stream stream;
};

static struct pipe open_pipe(int32_t max_units) {
  arrowdev_arena_options shape = {.struct_size = sizeof shape, .capacity = 1 << 20, .max_units = max_units};
  arrowdev_arena arena;
  arrowdev_reader reader;
  struct pipe pipe;
  CHECK_OK(arrowdev_arena_create(&shape, &arena, ERR));
  CHECK_OK(arrowdev_writer_open(arena, 0, &pipe.writer, NULL, ERR));
  CHECK_OK(arrowdev_reader_open(arena, NULL, &reader, ERR));
  CHECK_OK(arrowdev_reader_stream(reader, -1, NULL, &pipe.stream, ERR));
  CHECK_OK(arrowdev_reader_close(reader, ERR));
  CHECK_OK(arrowdev_arena_close(arena, ERR));
  return pipe;
}

static void close_pipe(struct pipe pipe) {
  CHECK_OK(arrowdev_writer_close(pipe.writer, ERR));
  CHECK_OK(arrowdev_stream_close(pipe.stream, ERR));
}

static void send_batch(struct pipe pipe, int n) {
  arrowdev_array array = toy_array(n);
  CHECK_OK(arrowdev_writer_send_array(pipe.writer, array, PATIENCE, ERR));
  CHECK_OK(arrowdev_array_close(array, ERR));
}

static void take_batch(arrowdev_stream stream, int n) {
  arrowdev_array array;
  CHECK_OK(arrowdev_stream_next(stream, PATIENCE, &array, ERR));
  toy_take(array, n);
}

TEST(a_pump_that_times_out_resumes_with_nothing_lost_or_repeated) {
  struct toy_source source = {.batches = 40};
  arrowdev_stream stream = toy_stream(&source);
  struct pipe pipe = open_pipe(8);
  int32_t status;
  int n = 0;
  while ((status = arrowdev_writer_send_stream(pipe.writer, stream, 0, 0, ERR)) == ARROWDEV_TIMEOUT) {
    take_batch(pipe.stream, n++);
  }
  CHECK_OK(status);
  CHECK_GT(n, 0);
  CHECK_OK(arrowdev_writer_finish(pipe.writer, ERR));
  while (n < source.batches) take_batch(pipe.stream, n++);
  arrowdev_array end;
  CHECK_STATUS(ARROWDEV_END, arrowdev_stream_next(pipe.stream, PATIENCE, &end, ERR));
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  close_pipe(pipe);
}

TEST(asking_for_the_schema_does_not_consume_the_first_batch) {
  struct pipe pipe = open_pipe(0);
  arrowdev_layout layout;
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_stream_layout(pipe.stream, 0, &layout, ERR));
  send_batch(pipe, 7);
  CHECK_OK(arrowdev_stream_layout(pipe.stream, PATIENCE, &layout, ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  take_batch(pipe.stream, 7);
  close_pipe(pipe);
}

TEST(an_exported_streams_timeout_can_be_retried) {
  struct pipe pipe = open_pipe(0);
  struct ArrowDeviceArrayStream exported;
  struct ArrowDeviceArray batch;
  CHECK_OK(arrowdev_stream_export(pipe.stream, NULL, MILLISECOND, &exported, ERR));
  CHECK_EQ(exported.get_next(&exported, &batch), ETIMEDOUT);
  send_batch(pipe, 1);
  CHECK_EQ(exported.get_next(&exported, &batch), 0);
  toy_expect(&batch.array, 1);
  batch.array.release(&batch.array);

  CHECK_OK(arrowdev_stream_cancel(pipe.stream, ERR));
  CHECK_EQ(exported.get_next(&exported, &batch), ECANCELED);
  exported.release(&exported);
  close_pipe(pipe);
}

TEST(a_writers_failure_reaches_the_streams_consumer_after_its_batches) {
  struct pipe pipe = open_pipe(0);
  struct ArrowArrayStream plain;
  struct ArrowArray batch;
  send_batch(pipe, 0);
  CHECK_OK(arrowdev_writer_fail(pipe.writer, "the disk is gone", ERR));
  CHECK_OK(arrowdev_stream_export_cpu(pipe.stream, NULL, PATIENCE, &plain, ERR));
  CHECK_EQ(plain.get_next(&plain, &batch), 0);
  batch.release(&batch);
  CHECK_NE(plain.get_next(&plain, &batch), 0);
  CHECK_CONTAINS(plain.get_last_error(&plain), "the disk is gone");
  plain.release(&plain);
  close_pipe(pipe);
}

static void* wait_for_ever(void* stream) {
  arrowdev_array array;
  return (void*)(intptr_t)arrowdev_stream_next(*(arrowdev_stream*)stream, -1, &array, ERR);
}

static int32_t interrupt_a_wait(arrowdev_stream stream, int32_t (*interrupt)(arrowdev_stream, arrowdev_error*)) {
  pthread_t thread;
  void* status;
  CHECK_EQ(pthread_create(&thread, NULL, wait_for_ever, &stream), 0);
  sleep_ns(50 * MILLISECOND);  // Usually lets the wait begin; either order is valid.
  CHECK_OK(interrupt(stream, ERR));
  pthread_join(thread, &status);
  return (int32_t)(intptr_t)status;
}

TEST(cancelling_ends_one_wait_and_closing_ends_the_rest) {
  struct pipe pipe = open_pipe(0);
  CHECK_STATUS(ARROWDEV_CANCELLED, interrupt_a_wait(pipe.stream, arrowdev_stream_cancel));
  send_batch(pipe, 0);
  take_batch(pipe.stream, 0);
  int32_t status = interrupt_a_wait(pipe.stream, arrowdev_stream_close);
  CHECK(status == ARROWDEV_CANCELLED || status == ARROWDEV_STALE_HANDLE);
  CHECK_OK(arrowdev_writer_close(pipe.writer, ERR));
}

DEVICE_TEST(prefetching_never_holds_back_a_batch_that_is_ready) {
  struct pipe pipe = open_pipe(0);
  arrowdev_transfer_options options = test_device_options();
  arrowdev_stream moved;
  CHECK_OK(arrowdev_stream_transfer(pipe.stream, &options, 4, &moved, ERR));
  for (int n = 0; n < 3; n++) {
    arrowdev_array array;
    CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_stream_next(moved, MILLISECOND, &array, ERR));
    send_batch(pipe, n);
    CHECK_OK(arrowdev_stream_next(moved, -1, &array, ERR));
    toy_take(array, n);
  }
  CHECK_STATUS(ARROWDEV_CANCELLED, interrupt_a_wait(moved, arrowdev_stream_cancel));
  CHECK_OK(arrowdev_stream_close(moved, ERR));
  close_pipe(pipe);
}

DEVICE_TEST(what_a_closed_transfer_stream_had_prefetched_goes_back_to_its_source) {
  struct pipe pipe = open_pipe(0);
  arrowdev_transfer_options options = test_device_options();
  arrowdev_stream moved;
  arrowdev_array none;
  for (int n = 0; n < 3; n++) send_batch(pipe, n);
  CHECK_OK(arrowdev_writer_fail(pipe.writer, "the disk is gone", ERR));
  CHECK_OK(arrowdev_stream_transfer(pipe.stream, &options, 4, &moved, ERR));
  take_batch(moved, 0);
  CHECK_OK(arrowdev_stream_close(moved, ERR));
  for (int n = 1; n < 3; n++) take_batch(pipe.stream, n);
  CHECK_FAILS(arrowdev_stream_next(pipe.stream, PATIENCE, &none, ERR), ARROWDEV_WRITER_FAILED, "the disk is gone");
  close_pipe(pipe);
}

TEST(streams_of_two_lanes_each_give_their_own_lanes_batches) {
  arrowdev_arena_options shape = {.struct_size = sizeof shape, .capacity = 1 << 20, .lanes = 2};
  arrowdev_arena arena;
  arrowdev_reader reader;
  struct pipe pipes[2];
  CHECK_OK(arrowdev_arena_create(&shape, &arena, ERR));
  CHECK_OK(arrowdev_reader_open(arena, NULL, &reader, ERR));
  for (int lane = 0; lane < 2; lane++) {
    arrowdev_layout layout;
    CHECK_OK(arrowdev_writer_open(arena, lane, &pipes[lane].writer, NULL, ERR));
    CHECK_OK(arrowdev_reader_stream(reader, lane, NULL, &pipes[lane].stream, ERR));
    send_batch(pipes[lane], lane);
    CHECK_OK(arrowdev_stream_layout(pipes[lane].stream, PATIENCE, &layout, ERR));
    CHECK_OK(arrowdev_layout_close(layout, ERR));
  }
  for (int lane = 1; lane >= 0; lane--) {
    take_batch(pipes[lane].stream, lane);
    close_pipe(pipes[lane]);
  }
  CHECK_OK(arrowdev_reader_close(reader, ERR));
  CHECK_OK(arrowdev_arena_close(arena, ERR));
}

DEVICE_TEST(what_was_prefetched_does_not_reach_into_the_next_epoch) {
  struct channel channel = channel_open(1 << 20);
  struct pipe pipe = {.writer = channel.writer};
  arrowdev_transfer_options options = test_device_options();
  arrowdev_stream moved;
  CHECK_OK(arrowdev_reader_stream(channel.reader, -1, NULL, &pipe.stream, ERR));
  CHECK_OK(arrowdev_stream_transfer(pipe.stream, &options, 4, &moved, ERR));
  for (int epoch = 0; epoch < 4; epoch++) {
    for (int n = 0; n < 3; n++) send_batch(pipe, 3 * epoch + n);
    CHECK_OK(arrowdev_writer_finish(pipe.writer, ERR));
    // Each epoch is left before its end is seen: after one batch, or after the last.
    for (int n = 0; n < (epoch % 2 ? 3 : 1); n++) take_batch(moved, 3 * epoch + n);
    CHECK_OK(arrowdev_reader_next_epoch(channel.reader, ERR));
  }
  CHECK_OK(arrowdev_stream_close(moved, ERR));
  CHECK_OK(arrowdev_stream_close(pipe.stream, ERR));
  channel_close(channel);
}

TEST(cancelling_a_stream_ends_a_pumps_wait_on_it) {
  struct pipe from = open_pipe(0), to = open_pipe(0);
  CHECK_OK(arrowdev_stream_cancel(from.stream, ERR));
  CHECK_STATUS(ARROWDEV_CANCELLED, arrowdev_writer_send_stream(to.writer, from.stream, 0, 5 * SECOND, ERR));
  close_pipe(from);
  close_pipe(to);
}

TEST(a_wild_pointer_in_a_send_or_a_receive_loses_and_leaks_nothing) {
  void* wild = mmap(NULL, 1 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct channel channel = channel_open(1 << 20);
  arrowdev_part parts[] = {{.array = toy_array(3)}, {.data = wild, .size = 8}};
  arrowdev_unit_info info = {.struct_size = sizeof info};
  arrowdev_array array;
  // Small and large copies are made by different code.
  for (; parts[1].size <= 1 << 16; parts[1].size <<= 13) {
    CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_writer_send(channel.writer, parts, 2, 0, PATIENCE, ERR));
  }
  CHECK_OK(arrowdev_writer_send(channel.writer, parts, 1, 0, PATIENCE, ERR));
  array_close(parts[0].array);
  CHECK_EQ(toy_live_batches, 0);
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT,
               arrowdev_reader_receive(channel.reader, -1, NULL, PATIENCE, &info, wild, 1, ERR));
  CHECK_OK(arrowdev_reader_receive_array(channel.reader, -1, NULL, 0, &array, NULL, ERR));
  toy_take(array, 3);
  channel_close(channel);
}
