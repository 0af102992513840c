// endings HOW NAME ends a writer in one way, or receives. It prints each call's status.
#include <arrowdev.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* how;

static int is(const char* word) { return strcmp(how, word) == 0; }

static int32_t show(int32_t status) {
  printf("%d\n", status);
  fflush(stdout);
  return status;
}

static void watch(arrowdev_arena arena) {
  arrowdev_reader reader;
  if (show(arrowdev_reader_open(arena, NULL, &reader, NULL)) != ARROWDEV_OK) return;
  int32_t status = ARROWDEV_OK;
  for (int count = 0; status != ARROWDEV_END && status != ARROWDEV_SHUTDOWN; count++) {
    if (is("serve") && count == 5) arrowdev_arena_shutdown(arena, NULL);
    arrowdev_message message = {.struct_size = sizeof message};
    status = show(arrowdev_reader_receive_message(reader, -1, NULL, NULL, -1, &message, NULL));
  }
}

static void send(arrowdev_writer writer) {
  show(arrowdev_writer_send(writer, &(arrowdev_part){.data = "x", .size = 1}, 1, 0, -1, NULL));
}

int main(int argc, char** argv) {
  arrowdev_arena arena;
  arrowdev_writer writer;
  const arrowdev_arena_options open = {sizeof open, .lanes = ARROWDEV_ANY_WRITERS, .name = argv[argc - 1]};
  how = argv[1];
  if (is("serve") ? arrowdev_arena_create(&open, &arena, NULL) : arrowdev_arena_attach(open.name, 0, &arena, NULL)) {
    return 1;
  }
  if (is("watch") || is("serve")) return watch(arena), 0;
  if (is("killed-early")) raise(SIGKILL);
  const int32_t status = arrowdev_writer_open(arena, -1, &writer, NULL, NULL);
  if (status != ARROWDEV_OK) return show(status), 0;
  send(writer);
  if (is("stay") && getchar() == EOF) send(writer);
  if (is("finish") || is("finish-exit-3")) arrowdev_writer_finish(writer, NULL);
  if (is("fail")) arrowdev_writer_fail(writer, "disk error", NULL);
  if (is("cut-short")) arrowdev_writer_abandon(writer, NULL, NULL);
  if (is("killed")) raise(SIGKILL);
  return is("exit-3") || is("finish-exit-3") ? 3 : 0;
}
