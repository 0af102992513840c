// The checker on asynchronous streams: a producer broken in one way has just that finding.
#include <errno.h>
#include <pthread.h>

#include "toy_producer.h"

enum fault {
  CORRECT,
  NO_PRODUCER,
  NO_SCHEMA,
  IGNORES_REQUESTS,
  CALLS_BACK,
  TASK_AFTER_THE_END,
  NO_END,
  BAD_ARRAY,
  FAILS,
  ENDLESS,
  ERROR_ON_CANCEL,
};

static struct {
  enum fault fault;
  struct ArrowAsyncProducer self;
  struct ArrowAsyncDeviceStreamHandler* handler;
  atomic_int requested, cancelled;
  bool on_own_thread;
  pthread_t thread;
} producer;

static int extract(struct ArrowAsyncTask* task, struct ArrowDeviceArray* out) {
  (void)task;
  toy_batch(0, out);
  if (producer.fault == BAD_ARRAY) out->array.children[TOY_ID]->null_count = 0;
  return 0;
}

static int send_task(void) {
  return producer.handler->on_next_task(producer.handler, &(struct ArrowAsyncTask){.extract_data = extract}, NULL);
}

static void request(struct ArrowAsyncProducer* self, int64_t n) {
  (void)self;
  if (producer.fault == CALLS_BACK) send_task();
  producer.requested += (int)n;
}

static void cancel(struct ArrowAsyncProducer* self) {
  (void)self;
  producer.cancelled = 1;
}

static void send_all(struct ArrowAsyncDeviceStreamHandler* handler, enum fault fault) {
  struct ArrowSchema schema;
  if (fault != NO_SCHEMA) toy_schema(&schema);
  if (fault == NO_SCHEMA ? send_task() : handler->on_schema(handler, &schema)) return;
  for (int sent = 0; sent < 3 || fault == ENDLESS || fault == ERROR_ON_CANCEL; sent++) {
    if (fault != IGNORES_REQUESTS) CHECK_EVENTUALLY(producer.requested > sent || producer.cancelled);
    if (producer.cancelled) {
      if (fault == ERROR_ON_CANCEL) handler->on_error(handler, EINVAL, "cancelled", NULL);
      return;
    }
    if (fault != CALLS_BACK) CHECK_EQ(send_task(), 0);
    if (fault == CALLS_BACK) break;
  }
  if (fault == FAILS) {
    handler->on_error(handler, EIO, TOY_MESSAGE, NULL);
  } else if (fault != NO_END) {
    handler->on_next_task(handler, NULL, NULL);
  }
  if (fault == TASK_AFTER_THE_END) handler->on_next_task(handler, NULL, NULL);
}

static void* produce(void* unused) {
  struct ArrowAsyncDeviceStreamHandler* handler = producer.handler;
  if (producer.fault != NO_PRODUCER) handler->producer = &producer.self;
  send_all(handler, producer.fault);
  handler->release(handler);
  return unused;
}

static int32_t start(void* context, struct ArrowAsyncDeviceStreamHandler* handler) {
  (void)context;
  producer.handler = handler;
  if (producer.on_own_thread) return pthread_create(&producer.thread, NULL, produce, NULL);
  produce(NULL);
  return 0;
}

static arrowdev_finding findings[8];

// Returns the findings as text, such as "must async_order;".
static const char* check(enum fault fault, bool on_own_thread, int64_t timeout_ns) {
  memset(&producer, 0, sizeof producer);
  producer.fault = fault;
  producer.on_own_thread = on_own_thread;
  producer.self = (struct ArrowAsyncProducer){ARROW_DEVICE_CPU, request, cancel, NULL, NULL};
  int64_t n;
  CHECK_OK(arrowdev_producer_check_async(start, NULL, timeout_ns, findings, 8, &n, ERR));
  if (on_own_thread) CHECK_EQ(pthread_join(producer.thread, NULL), 0);
  CHECK_EQ(toy_live_batches, 0);
  static char text[512];
  text[0] = '\0';
  for (int i = 0; i < n; i++) {
    sprintf(strchr(text, '\0'), "%s %s;", arrowdev_level_name(findings[i].level), arrowdev_rule_name(findings[i].rule));
  }
  return text;
}

TEST(each_fault_is_found_on_either_kind_of_thread) {
  for (int own = 0; own < 2; own++) {
    CHECK_STREQ(check(CORRECT, own, PATIENCE), "");
    CHECK_STREQ(check(NO_PRODUCER, own, PATIENCE), "must async_order;");
    CHECK_STREQ(check(NO_SCHEMA, own, PATIENCE), "must async_order;");
    CHECK_STREQ(check(TASK_AFTER_THE_END, own, PATIENCE), "must async_order;");
    CHECK_CONTAINS(check(CALLS_BACK, own, PATIENCE), "must async_request;");
    CHECK_STREQ(check(NO_END, own, PATIENCE), "must stream_end;");
    CHECK_STREQ(check(BAD_ARRAY, own, PATIENCE), "must null_count;");
    CHECK(findings[0].batch == 0 && strcmp(findings[0].field, "id") == 0);
    CHECK_STREQ(check(FAILS, own, PATIENCE), "unchecked stream_end;");
    CHECK_CONTAINS(findings[0].message, TOY_MESSAGE);
  }
}

// It shows only if the checker has stopped requesting by then, which a busy machine can delay.
TEST(a_producer_that_does_not_wait_for_requests_is_found) {
  CHECK_EVENTUALLY(strcmp(check(IGNORES_REQUESTS, true, PATIENCE), "must async_request;") == 0);
}

TEST(an_endless_producer_is_cancelled_and_must_then_only_release) {
  CHECK_STREQ(check(ENDLESS, false, 50 * MILLISECOND), "unchecked stream_end;");
  CHECK_STREQ(check(ERROR_ON_CANCEL, false, 0), "unchecked stream_end;must async_order;");
}

static int32_t start_ours(void* stream, struct ArrowAsyncDeviceStreamHandler* handler) {
  return arrowdev_stream_export_async(*(arrowdev_stream*)stream, NULL, handler, ERR) ? EINVAL : 0;
}

TEST(our_own_producer_keeps_every_rule_to_its_end_or_until_it_is_cancelled) {
  for (int endless = 0; endless < 2; endless++) {
    struct toy_source source = {.batches = endless ? -1 : 5};
    arrowdev_stream stream = toy_stream(&source);
    int64_t n;
    CHECK_OK(
        arrowdev_producer_check_async(start_ours, &stream, endless ? SECOND / 10 : PATIENCE, findings, 8, &n, ERR));
    CHECK_EQ(n, endless);
    if (endless) CHECK_EQ(findings[0].level, ARROWDEV_LEVEL_UNCHECKED);
    CHECK_OK(arrowdev_stream_close(stream, ERR));
    CHECK_EVENTUALLY(arrowdev_release_drain(PATIENCE, ERR) == ARROWDEV_OK && source.releases == 1);
  }
}
