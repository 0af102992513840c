// The capsule destructor, with this file standing in for Python.
#include "toy_producer.h"

struct capsule {
  const char* name;
  void* pointer;
};

static void* freed;

static const char* get_name(struct capsule* capsule) { return capsule->name; }

static void* get_pointer(struct capsule* capsule, const char* name) {
  CHECK_STREQ(name, capsule->name);
  return capsule->pointer;
}

static void free_struct(void* pointer) { freed = pointer; }

static void destroy(const char* name, void* pointer) {
  void (*destructor)(struct capsule*) = arrowdev_capsule_destructor(get_name, get_pointer, free_struct);
  freed = NULL;
  destructor(&(struct capsule){name, pointer});
}

TEST(a_capsule_releases_what_nobody_took_and_frees_its_struct) {
  struct ArrowDeviceArray batch;
  toy_batch(0, &batch);
  for (int taken = 0; taken < 2; taken++) {
    destroy("arrow_device_array", &batch);
    CHECK(toy_live_batches == 0 && freed == &batch);
  }

  struct toy_source source = {0};
  struct ArrowDeviceArrayStream device_stream;
  struct ArrowArrayStream plain_stream;
  toy_device_stream(&source, &device_stream);
  toy_plain_stream(&source, &plain_stream);
  destroy("arrow_device_array_stream", &device_stream);
  destroy("arrow_array_stream", &plain_stream);
  CHECK_EQ(source.releases, 2);
  CHECK(arrowdev_capsule_destructor(get_name, NULL, free_struct) == NULL);
}

TEST(a_tensor_is_deleted_unless_its_capsule_was_renamed) {
  arrowdev_array batch = toy_array(0), first_row, ids;
  void* tensor;
  CHECK_OK(arrowdev_array_slice(batch, 0, 1, &first_row, ERR));
  CHECK_OK(arrowdev_array_column(first_row, TOY_ID, &ids, ERR));
  CHECK_OK(arrowdev_tensor_export(ids, NULL, PATIENCE, &tensor, ERR));
  CHECK_OK(arrowdev_array_close(ids, ERR));
  CHECK_OK(arrowdev_array_close(first_row, ERR));
  CHECK_OK(arrowdev_array_close(batch, ERR));

  destroy("used_dltensor_versioned", tensor);
  CHECK_EQ(toy_live_batches, 1);
  destroy("dltensor_versioned", tensor);
  CHECK(toy_live_batches == 0 && freed == NULL);
}

static int running, locked;

static int is_running(void) { return running; }

static int lock(void) { return ++locked; }

static void unlock(int state) { CHECK_EQ(state, locked--); }

static void drop(int* references) {
  CHECK_EQ(locked, 1);
  --*references;
}

static void* releaser(int32_t holder) { return arrowdev_object_releaser(holder, is_running, lock, drop, unlock); }

TEST(an_object_is_dropped_under_the_lock_unless_python_is_exiting) {
  int references = 4;
  arrowdev_release_fn release = releaser(ARROWDEV_HOLDER_CONTEXT);
  struct ArrowArrayStream plain = {.release = releaser(ARROWDEV_HOLDER_STREAM), .private_data = &references};
  struct ArrowDeviceArrayStream device = {.release = releaser(ARROWDEV_HOLDER_DEVICE_STREAM),
                                          .private_data = &references};
  running = 1;
  release(&references);
  plain.release(&plain);
  device.release(&device);
  CHECK(references == 1 && locked == 0 && plain.release == NULL && device.release == NULL);

  running = 0;
  release(&references);
  CHECK_EQ(references, 1);
  CHECK(releaser(3) == NULL);
}
