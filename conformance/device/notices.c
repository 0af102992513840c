// Several runtimes in one process each hear of the same notices.
#include "rival.h"

struct subscriber {
  arrowdev_subscription subscription;
  int heard, releases;
  bool leaves;
};

static void hear(void* context, int32_t notice, int32_t reason, int32_t device_type, int64_t device_id,
                 const char* message) {
  struct subscriber* self = context;
  CHECK(notice == ARROWDEV_NOTICE_FALLBACK && reason != ARROWDEV_REASON_NONE && *message);
  CHECK(device_type == ARROW_DEVICE_EXT_DEV && device_id == -1);
  self->heard++;
  if (self->leaves) CHECK_OK(arrowdev_subscription_close(self->subscription, ERR));
  CHECK_EQ(self->releases, 0);
}

static void count_release(void* context) { ((struct subscriber*)context)->releases++; }

static void fall_back(void) {
  struct batch batch = host_batch(plain_batch, 3, 1);
  arrowdev_transfer_options options = {sizeof options, .flags = ARROWDEV_CPU_FALLBACK,
                                       .device_type = ARROW_DEVICE_EXT_DEV};
  arrowdev_array moved;
  CHECK_OK(arrowdev_array_transfer(batch.array, &options, PATIENCE, &moved, ERR));
  array_close(moved);
  batch_close(batch);
}

TEST(subscribers_do_not_displace_each_other) {
  struct subscriber stays = {0}, leaves = {.leaves = true}, replaced = {0}, sole = {0};
  CHECK_OK(arrowdev_subscription_open(hear, count_release, &leaves, &leaves.subscription, ERR));
  CHECK_OK(arrowdev_notice_subscribe(hear, &replaced, ERR));
  CHECK_OK(arrowdev_subscription_open(hear, NULL, &stays, &stays.subscription, ERR));
  CHECK_OK(arrowdev_notice_subscribe(hear, &sole, ERR));
  fall_back();
  CHECK_OK(arrowdev_notice_subscribe(NULL, NULL, ERR));
  fall_back();
  CHECK_OK(arrowdev_subscription_close(stays.subscription, ERR));
  fall_back();
  CHECK(stays.heard == 2 && leaves.heard == 1 && sole.heard == 1 && replaced.heard == 0);
  CHECK_EQ(leaves.releases, 1);
  CHECK_STATUS(ARROWDEV_STALE_HANDLE, arrowdev_subscription_close(leaves.subscription, ERR));
}
