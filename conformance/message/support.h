// What the tests of messages share.
#ifndef CONFORMANCE_MESSAGE_SUPPORT_H
#define CONFORMANCE_MESSAGE_SUPPORT_H

#include <string.h>

#include "journeys.h"
#include "toy_producer.h"

#define PARTS(...) ((const arrowdev_message_part[]){__VA_ARGS__})
#define MESSAGE(mark_, ...)                                     \
  (&(arrowdev_message){.struct_size = sizeof(arrowdev_message), \
                       .mark = (mark_),                         \
                       .parts = PARTS(__VA_ARGS__),             \
                       .n_parts = COUNT_OF(PARTS(__VA_ARGS__))})
#define RECEIVING(...) (&(arrowdev_receive_options){.struct_size = sizeof(arrowdev_receive_options), __VA_ARGS__})

static inline arrowdev_dl_tensor int32_tensor(void* data, int32_t ndim, const int64_t* shape, const int64_t* strides) {
  return (arrowdev_dl_tensor){data, ARROW_DEVICE_CPU, 0, ndim, 0, 32, 1, shape, strides, 0};
}

static inline void send_message(struct channel channel, const arrowdev_message* message) {
  CHECK_OK(arrowdev_writer_send_message(channel.writer, message, PATIENCE, ERR));
}

// The status of a receive with no target that does not wait.
static inline int32_t poll_message(struct channel channel, const arrowdev_receive_options* options,
                                   arrowdev_message* message) {
  ARROWDEV_INIT(message);
  return arrowdev_reader_receive_message(channel.reader, -1, options, NULL, 0, message, ERR);
}

static inline arrowdev_message receive_message(struct channel channel) {
  arrowdev_message message;
  CHECK_OK(poll_message(channel, NULL, &message));
  return message;
}

static inline void message_close(arrowdev_message message) { CHECK_OK(arrowdev_view_close(message.view, ERR)); }

#endif
