// Hand-over between two runtimes, each with its own stream and memory on one device. The watch
// starts when the producer's kernel has ended, and stops when the consumer is done and the
// producer may write its buffer again. Kernel start is the time until the consumer's first kernel,
// which reads one word, is seen to have run.
#include <stdlib.h>

#include "gpu.h"

enum { WORDS = 8 << 20, SIZE = WORDS * 4 };
// What the first kernel leaves for the second. Being odd, it keeps every stamp's sum distinct.
enum { READ_WORDS = WORDS - 1 };

struct handover {
  uint32_t first_word, sum;
  // The producer makes `produced` from `payload`. The peers copy it to `consumed`.
  uint32_t *payload, *produced, *consumed, *on_host;
  arrowdev_layout layout;
  bool lent;
};

static void produce(struct handover* handover, struct item* item) {
  struct bench* bench = item->bench;
  struct launch launch = {handover->produced, handover->payload, WORDS, item->stamp};
  bench->runtime->launch(bench->producer, PRODUCE, launch);
  bench->runtime->finish(bench->producer);
}

static void consume(struct item* item, const uint32_t* data) {
  struct bench* bench = item->bench;
  launch_checksum(bench, 0, data, 1);
  bench->runtime->finish(bench->consumer);
  item->tally.kernel_start_seconds += now() - item->started;
  if (item->reads) {
    launch_checksum(bench, 1, data + 1, READ_WORDS);
    bench->runtime->finish(bench->consumer);
  }
}

static void check(struct handover* handover, struct item* item) {
  // The checksum's weights add up to the square of their number.
  uint32_t expected[] = {handover->first_word + item->stamp, handover->sum + item->stamp * READ_WORDS * READ_WORDS};
  expect_sums(item->bench, expected, item->reads ? 2 : 1);
}

static void take_back(void* handover) { ((struct handover*)handover)->lent = false; }

static void offer(struct handover* handover, struct bench* bench, struct ArrowDeviceArray* offered) {
  arrowdev_node nodes[] = {{.length = WORDS, .n_buffers = 1}, {.length = WORDS, .n_buffers = 2}};
  arrowdev_buffer buffers[3] = {[2] = {.address = handover->produced, .size = SIZE}};
  arrowdev_wrap_options where = {.struct_size = sizeof where,
                                 .flags = ARROWDEV_HAS_DEVICE_ID | ARROWDEV_HAS_STREAM,
                                 .device_type = bench->device.device_type,
                                 .device_id = bench->device.device_id,
                                 .stream = bench->producer,
                                 .release = take_back,
                                 .release_context = handover};
  arrowdev_array batch;
  handover->lent = true;
  CALL(arrowdev_array_wrap, handover->layout, nodes, 2, buffers, 3, &where, &batch);
  CALL(arrowdev_array_export, batch, NULL, TIMEOUT_NS, NULL, offered);
  CALL(arrowdev_array_close, batch);
}

static arrowdev_array take(struct handover* handover, struct bench* bench, struct ArrowDeviceArray* offered) {
  arrowdev_accepted_device device = {.device_type = bench->device.device_type, .device_id = bench->device.device_id};
  arrowdev_accept_options policy = {.struct_size = sizeof policy, .devices = &device, .n_devices = 1};
  arrowdev_options on_stream = {sizeof on_stream, ARROWDEV_HAS_STREAM, bench->consumer};
  arrowdev_array imported, accepted;
  CALL(arrowdev_array_import, handover->layout, offered, NULL, &imported);
  CALL(arrowdev_array_accept, imported, &policy, TIMEOUT_NS, &accepted);
  CALL(arrowdev_array_close, imported);
  CALL(arrowdev_array_wait, accepted, &on_stream, TIMEOUT_NS);
  return accepted;
}

static void through_arrowdev(void* state, struct item* item) {
  struct handover* handover = state;
  struct ArrowDeviceArray offered;
  produce(handover, item);

  watch_start(item);
  offer(handover, item->bench, &offered);
  arrowdev_array batch = take(handover, item->bench, &offered);
  const uint32_t* data = column_address(batch, 0);
  consume(item, data);
  CALL(arrowdev_array_close_after, batch, 0, 0, item->bench->consumer);
  if (handover->lent) CALL(arrowdev_release_drain, TIMEOUT_NS);
  watch_stop(item);

  if (data != handover->produced) fail("the consumer got a copy, not the producer's buffer");
  if (handover->lent) fail("the producer's buffer was not released");
  check(handover, item);
}

static void through_cpu_buffer(void* state, struct item* item) {
  struct handover* handover = state;
  struct bench* bench = item->bench;
  produce(handover, item);

  watch_start(item);
  counted_copy(item, bench->producer, TO_HOST, handover->on_host, handover->produced, SIZE);
  counted_finish(item, bench->producer);
  counted_copy(item, bench->consumer, TO_DEVICE, handover->consumed, handover->on_host, SIZE);
  consume(item, handover->consumed);
  watch_stop(item);
  check(handover, item);
}

static void by_device_copy(void* state, struct item* item) {
  struct handover* handover = state;
  struct bench* bench = item->bench;
  produce(handover, item);

  watch_start(item);
  bench->runtime->follow(bench->consumer, bench->producer);
  counted_copy(item, bench->consumer, ON_DEVICE, handover->consumed, handover->produced, SIZE);
  consume(item, handover->consumed);
  watch_stop(item);
  check(handover, item);
}

void measure_handover(struct bench* bench) {
  const struct runtime* runtime = bench->runtime;
  uint32_t* payload = random_words(WORDS);
  struct handover handover = {.first_word = payload[0],
                              .sum = checksum(payload + 1, READ_WORDS),
                              .payload = runtime->allocate(SIZE),
                              .produced = runtime->allocate(SIZE),
                              .consumed = runtime->allocate(SIZE),
                              .on_host = runtime->allocate_host(SIZE),
                              .layout = batch_layout(1)};
  memcpy(handover.on_host, payload, SIZE);
  free(payload);
  runtime->copy(bench->producer, TO_DEVICE, handover.payload, handover.on_host, SIZE);
  runtime->finish(bench->producer);

  const struct transport transports[] = {
      {"arrowdev", through_arrowdev, {0}},
      {"CPU buffer", through_cpu_buffer, {[TO_DEVICE] = 1, [TO_HOST] = 1}},
      {"explicit copy", by_device_copy, {[ON_DEVICE] = 1}},
  };
  measure(bench, &(struct work){"GPU: hand-over between two runtimes", SIZE, &handover, transports, 3});

  CALL(arrowdev_layout_close, handover.layout);
  runtime->free(handover.payload);
  runtime->free(handover.produced);
  runtime->free(handover.consumed);
  runtime->free_host(handover.on_host);
}
