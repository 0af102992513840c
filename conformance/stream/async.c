// Arrow's asynchronous streams, with us as the producer and as the consumer.
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "toy_producer.h"

// ---- A consumer that records what it is sent ----

struct recorder {
  struct ArrowAsyncDeviceStreamHandler handler;
  int64_t first_request;  // Made inside on_schema.
  bool ask_for_more;      // Inside each on_next_task.
  int refusal;            // What on_next_task returns.
  struct ArrowAsyncTask task[8];
  char message[256];
  pthread_t thread;
  atomic_int schemas, tasks, ends, errors, code, releases, inside;
};

static struct recorder* enter(struct ArrowAsyncDeviceStreamHandler* self) {
  struct recorder* recorder = self->private_data;
  CHECK_EQ(recorder->inside++, 0);
  CHECK_EQ(recorder->releases, 0);
  if (recorder->schemas == 0) recorder->thread = pthread_self();
  CHECK(pthread_equal(recorder->thread, pthread_self()));
  return recorder;
}

static int on_schema(struct ArrowAsyncDeviceStreamHandler* self, struct ArrowSchema* schema) {
  struct recorder* recorder = enter(self);
  CHECK_EQ(schema->n_children, 2);
  schema->release(schema);
  if (recorder->first_request) self->producer->request(self->producer, recorder->first_request);
  recorder->schemas++;
  recorder->inside--;
  return 0;
}

static int on_next_task(struct ArrowAsyncDeviceStreamHandler* self, struct ArrowAsyncTask* task, const char* metadata) {
  (void)metadata;
  struct recorder* recorder = enter(self);
  CHECK_EQ(recorder->schemas, 1);
  if (task) {
    CHECK_LT(recorder->tasks, COUNT_OF(recorder->task));
    recorder->task[recorder->tasks] = *task;
    recorder->tasks++;
    if (recorder->ask_for_more) self->producer->request(self->producer, 1);
  } else {
    recorder->ends++;
  }
  recorder->inside--;
  return recorder->refusal;
}

static void on_error(struct ArrowAsyncDeviceStreamHandler* self, int code, const char* message, const char* metadata) {
  (void)metadata;
  struct recorder* recorder = enter(self);
  snprintf(recorder->message, sizeof recorder->message, "%s", message);
  recorder->code = code;
  recorder->errors++;
  recorder->inside--;
}

static void on_release(struct ArrowAsyncDeviceStreamHandler* self) {
  struct recorder* recorder = enter(self);
  self->release = NULL;
  recorder->inside--;
  recorder->releases++;
}

static void record(struct toy_source* source, struct recorder* recorder) {
  recorder->handler =
      (struct ArrowAsyncDeviceStreamHandler){on_schema, on_next_task, on_error, on_release, NULL, recorder};
  arrowdev_stream stream = toy_stream(source);
  CHECK_OK(arrowdev_stream_export_async(stream, NULL, &recorder->handler, ERR));
  CHECK_OK(arrowdev_stream_close(stream, ERR));
}

static void extract(struct recorder* recorder, int n) {
  struct ArrowDeviceArray batch;
  memset(&batch, 0xA5, sizeof batch);
  CHECK_EQ(recorder->task[n].extract_data(&recorder->task[n], &batch), 0);
  CHECK_EQ(batch.device_type, ARROW_DEVICE_CPU);
  toy_expect(&batch.array, n);
  batch.array.release(&batch.array);
}

static void expect_all_released(struct toy_source* source) {
  check_nothing_is_live();
  CHECK_EVENTUALLY(arrowdev_release_drain(PATIENCE, ERR) == ARROWDEV_OK && source->releases == 1 &&
                   toy_live_batches == 0);
}

static void* cancel_twice(void* argument) {
  struct ArrowAsyncProducer* producer = argument;
  producer->cancel(producer);
  producer->cancel(producer);
  return NULL;
}

TEST(two_requests_and_two_cancels_give_two_tasks_and_one_release) {
  struct toy_source source = {.batches = 5};
  struct recorder recorder = {.first_request = 2};
  record(&source, &recorder);
  CHECK_EVENTUALLY(recorder.tasks == 2);
  struct ArrowAsyncProducer* producer = recorder.handler.producer;
  CHECK_EQ(producer->device_type, ARROW_DEVICE_CPU);
  sleep_ns(50 * MILLISECOND);  // Time for a task that was not asked for.

  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, cancel_twice, producer), 0);
  pthread_join(thread, NULL);
  CHECK_EVENTUALLY(recorder.releases == 1);
  CHECK(recorder.schemas == 1 && recorder.tasks == 2 && recorder.errors == 0);

  // Arrow's own consumers still call request while they drain their tasks.
  extract(&recorder, 0);
  producer->request(producer, 1);
  CHECK_EQ(recorder.task[1].extract_data(&recorder.task[1], NULL), 0);
  expect_all_released(&source);
}

TEST(requests_made_inside_callbacks_run_the_stream_to_its_end) {
  struct toy_source source = {.batches = 7};
  struct recorder recorder = {.first_request = 1, .ask_for_more = true};
  record(&source, &recorder);
  CHECK_EVENTUALLY(recorder.releases == 1);
  CHECK(recorder.tasks == 7 && recorder.ends == 1 && recorder.errors == 0);
  for (int n = 6; n >= 0; n--) extract(&recorder, n);
  expect_all_released(&source);
}

TEST(requests_that_add_up_past_int64_do_not_stall_the_stream) {
  struct toy_source source = {.batches = 4};
  struct recorder recorder = {.first_request = INT64_MAX, .ask_for_more = true};
  record(&source, &recorder);
  CHECK_EVENTUALLY(recorder.releases == 1);
  CHECK(recorder.tasks == 4 && recorder.ends == 1);
  for (int n = 0; n < 4; n++) extract(&recorder, n);
  expect_all_released(&source);
}

TEST(a_request_for_less_than_one_is_an_error) {
  struct toy_source source = {.batches = 2};
  struct recorder recorder = {.first_request = -1};
  record(&source, &recorder);
  CHECK_EVENTUALLY(recorder.releases == 1);
  CHECK(recorder.tasks == 0 && recorder.errors == 1 && recorder.code == EINVAL);
  expect_all_released(&source);
}

TEST(after_a_handler_refuses_a_task_only_release_follows) {
  struct toy_source source = {.batches = 3};
  struct recorder recorder = {.first_request = 3, .refusal = ENOMEM};
  record(&source, &recorder);
  CHECK_EVENTUALLY(recorder.releases == 1);
  CHECK(recorder.tasks == 1 && recorder.ends == 0 && recorder.errors == 0);
  expect_all_released(&source);
}

TEST(the_sources_error_reaches_on_error_after_its_batches) {
  struct toy_source source = {.batches = 1, .final_code = EIO};
  struct recorder recorder = {.first_request = 5};
  record(&source, &recorder);
  CHECK_EVENTUALLY(recorder.releases == 1);
  CHECK(recorder.tasks == 1 && recorder.ends == 0 && recorder.errors == 1 && recorder.code == EIO);
  CHECK_CONTAINS(recorder.message, TOY_MESSAGE);
  extract(&recorder, 0);
  expect_all_released(&source);
}

// ---- A producer that the test drives ----

struct feeder {
  struct ArrowAsyncProducer producer;
  struct ArrowAsyncDeviceStreamHandler handler;
  arrowdev_stream stream;
  atomic_llong requested;
  atomic_int cancels;
};

static atomic_int tasks_outstanding;

static void on_request(struct ArrowAsyncProducer* self, int64_t n) {
  CHECK_GT(n, 0);
  ((struct feeder*)self->private_data)->requested += n;
}

static void on_cancel(struct ArrowAsyncProducer* self) { ((struct feeder*)self->private_data)->cancels++; }

static int on_extract(struct ArrowAsyncTask* self, struct ArrowDeviceArray* out) {
  if (out) toy_batch((int)(intptr_t)self->private_data, out);
  tasks_outstanding--;
  return 0;
}

static void start_feeding(struct feeder* feeder, int32_t depth) {
  *feeder = (struct feeder){.producer = {ARROW_DEVICE_CPU, on_request, on_cancel, NULL, feeder}};
  CHECK_OK(arrowdev_stream_import_async(depth, &feeder->handler, &feeder->stream, ERR));
  feeder->handler.producer = &feeder->producer;
}

static void feed_schema(struct feeder* feeder) {
  struct ArrowSchema schema;
  toy_schema(&schema);
  CHECK_EQ(feeder->handler.on_schema(&feeder->handler, &schema), 0);
}

static void feed(struct feeder* feeder, int n) {
  struct ArrowAsyncTask task = {on_extract, (void*)(intptr_t)n};
  CHECK_EVENTUALLY(feeder->requested > n);
  tasks_outstanding++;
  CHECK_EQ(feeder->handler.on_next_task(&feeder->handler, &task, NULL), 0);
  memset(&task, 0xA5, sizeof task);
}

// The producer goes with its release, as a real one may.
static void stop_feeding(struct feeder* feeder) {
  feeder->handler.release(&feeder->handler);
  CHECK(feeder->handler.release == NULL);
  memset(&feeder->producer, 0xA5, sizeof feeder->producer);
}

static void take_batch(arrowdev_stream stream, int n) {
  arrowdev_array array;
  CHECK_OK(arrowdev_stream_next(stream, PATIENCE, &array, ERR));
  toy_take(array, n);
}

TEST(a_producer_is_asked_for_no_more_than_the_depth) {
  struct feeder feeder;
  arrowdev_array array;
  start_feeding(&feeder, 2);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_stream_next(feeder.stream, MILLISECOND, &array, ERR));
  feed_schema(&feeder);
  feed(&feeder, 0);
  feed(&feeder, 1);
  CHECK_EQ(feeder.requested, 2);
  take_batch(feeder.stream, 0);
  feed(&feeder, 2);
  CHECK_EQ(feeder.requested, 3);
  CHECK_EQ(feeder.handler.on_next_task(&feeder.handler, NULL, NULL), 0);
  stop_feeding(&feeder);

  take_batch(feeder.stream, 1);
  take_batch(feeder.stream, 2);
  CHECK_STATUS(ARROWDEV_END, arrowdev_stream_next(feeder.stream, PATIENCE, &array, ERR));
  CHECK_OK(arrowdev_stream_close(feeder.stream, ERR));
  CHECK_EQ(tasks_outstanding + toy_live_batches, 0);
}

TEST(closing_cancels_the_producer_and_discards_its_tasks) {
  struct feeder feeder;
  start_feeding(&feeder, 3);
  feed_schema(&feeder);
  feed(&feeder, 0);
  feed(&feeder, 1);
  CHECK_OK(arrowdev_stream_close(feeder.stream, ERR));
  CHECK_EVENTUALLY(feeder.cancels > 0);
  stop_feeding(&feeder);
  check_nothing_is_live();
  CHECK_EQ(tasks_outstanding + toy_live_batches, 0);
}

TEST(a_producers_error_or_silent_release_is_not_a_clean_end) {
  for (int silent = 0; silent < 2; silent++) {
    struct feeder feeder;
    arrowdev_array array;
    start_feeding(&feeder, 2);
    feed_schema(&feeder);
    feed(&feeder, 0);
    if (!silent) feeder.handler.on_error(&feeder.handler, EIO, TOY_MESSAGE, NULL);
    stop_feeding(&feeder);
    take_batch(feeder.stream, 0);
    int32_t status = arrowdev_stream_next(feeder.stream, PATIENCE, &array, ERR);
    CHECK(status != ARROWDEV_OK && status != ARROWDEV_END && status != ARROWDEV_TIMEOUT);
    if (!silent) CHECK_MESSAGE(TOY_MESSAGE);
    CHECK_OK(arrowdev_stream_close(feeder.stream, ERR));
  }
}

DEVICE_TEST(our_producer_feeds_our_consumer_until_either_stops) {
  for (int taken = 0; taken <= 20; taken += 10) {
    struct toy_source source = {.batches = 20};
    struct ArrowAsyncDeviceStreamHandler handler;
    arrowdev_transfer_options options = test_device_options();
    arrowdev_stream host = toy_stream(&source), device, received;
    CHECK_OK(arrowdev_stream_transfer(host, &options, 1, &device, ERR));
    CHECK_OK(arrowdev_stream_import_async(3, &handler, &received, ERR));
    CHECK_OK(arrowdev_stream_export_async(device, NULL, &handler, ERR));
    CHECK_OK(arrowdev_stream_close(host, ERR));
    CHECK_OK(arrowdev_stream_close(device, ERR));
    for (int n = 0; n < taken; n++) take_batch(received, n);
    CHECK_OK(arrowdev_stream_close(received, ERR));
    CHECK_EVENTUALLY(__atomic_load_n(&handler.release, __ATOMIC_ACQUIRE) == NULL);
    expect_all_released(&source);
  }
}

static void ignore_request(__attribute__((unused)) struct ArrowAsyncProducer* self, __attribute__((unused)) int64_t n) {
}

static void ignore_cancel(__attribute__((unused)) struct ArrowAsyncProducer* self) {}

static int extract_too_late(__attribute__((unused)) struct ArrowAsyncTask* self,
                            __attribute__((unused)) struct ArrowDeviceArray* out) {
  return ETIMEDOUT;
}

TEST(an_extraction_that_timed_out_is_final_and_not_to_be_retried) {
  struct ArrowAsyncProducer producer = {ARROW_DEVICE_CPU, ignore_request, ignore_cancel, NULL, NULL};
  struct ArrowAsyncTask task = {extract_too_late, NULL};
  struct ArrowAsyncDeviceStreamHandler handler;
  struct ArrowSchema schema;
  arrowdev_stream stream;
  arrowdev_array array;
  CHECK_OK(arrowdev_stream_import_async(1, &handler, &stream, ERR));
  handler.producer = &producer;
  toy_schema(&schema);
  CHECK_EQ(handler.on_schema(&handler, &schema), 0);
  CHECK_EQ(handler.on_next_task(&handler, &task, NULL), 0);
  handler.release(&handler);
  CHECK_STATUS(ARROWDEV_IO, arrowdev_stream_next(stream, PATIENCE, &array, ERR));
  CHECK_OK(arrowdev_stream_close(stream, ERR));
}

static struct ArrowArray untampered;

static void point_children_nowhere(struct ArrowDeviceArray* batch, __attribute__((unused)) int n) {
  untampered = batch->array;
  batch->array.children = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

TEST(a_wild_pointer_from_the_source_reaches_on_error) {
  struct toy_source source = {.batches = 1, .tamper = point_children_nowhere};
  struct recorder recorder = {.first_request = 1};
  record(&source, &recorder);
  CHECK_EVENTUALLY(recorder.releases == 1);
  CHECK(recorder.tasks == 0 && recorder.errors == 1);
  CHECK_CONTAINS(recorder.message, "pointer");
  untampered.release(&untampered);
  expect_all_released(&source);
}
