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
