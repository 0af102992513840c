// What the tests that act as another runtime on a device have in common: a column of int32 to
// exchange, and a way to call the driver without linking to it.
#ifndef CONFORMANCE_SECOND_RUNTIME_H
#define CONFORMANCE_SECOND_RUNTIME_H

#include "journeys.h"

enum { COLUMN_ROWS = 4096, COLUMN_BYTES = COLUMN_ROWS * 4 };

// A function of the library DRIVER, which the file defines, with its header's prototype.
#define API(name) ((__typeof__(name)*)driver_function(DRIVER, #name))
void* driver_function(const char* library, const char* name);

// A file that the suite's build leaves beside the program. Skips the test without it.
const char* built_for(const char* backend, const char* name);

arrowdev_device_handles open_device(const arrowdev_device_info* device);

extern const struct field* const column_field;
// The rows 0, 1, 2, ... on the CPU.
arrowdev_array counting_column(void);
// Starts to upload that column, on a queue of the caller's unless that is 0.
arrowdev_array upload_column(const arrowdev_device_info* device, uint64_t queue);
// A column with an open lease, for the second runtime to fill.
arrowdev_array allocate_column(const arrowdev_device_info* device);
arrowdev_buffer column_values(arrowdev_array column);
// Downloads a column and checks that each row holds its number times factor.
void check_multiples(arrowdev_array column, int factor);
// After a loss, a wait on pending work and a new upload both say so. Closes pending.
void check_loss(const arrowdev_device_info* device, arrowdev_array pending);

#endif
