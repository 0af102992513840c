// A second OpenCL runtime shares our context and works on our buffers where they are.
#include "second_runtime.h"

#if __has_include(<CL/cl.h>)
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#define DRIVER "libOpenCL.so.1"
#define CL(call) CHECK_EQ(call, CL_SUCCESS)

static arrowdev_device_handles ours;
static cl_context context;
static cl_device_id device;

static void share_device(void) {
  ours = open_device(test_device());
  context = (cl_context)ours.context;
  device = (cl_device_id)ours.device;
}

static cl_command_queue new_queue(cl_context in) {
  cl_command_queue queue = API(clCreateCommandQueueWithProperties)(in, device, NULL, NULL);
  CHECK(queue != NULL);
  return queue;
}

// Keeps a queue's later work back until the returned user event is set.
static cl_event stall(uint64_t queue, cl_event* barrier) {
  cl_event gate = API(clCreateUserEvent)(context, NULL);
  CL(API(clEnqueueBarrierWithWaitList)((cl_command_queue)queue, 1, &gate, barrier));
  return gate;
}

static cl_kernel build_tripler(void) {
  const char* source =
      "kernel void triple(global const int* in, global int* out) {"
      "  out[get_global_id(0)] = 3 * in[get_global_id(0)];"
      "}";
  cl_program program = API(clCreateProgramWithSource)(context, 1, &source, NULL, NULL);
  CL(API(clBuildProgram)(program, 1, &device, NULL, NULL, NULL));
  cl_kernel kernel = API(clCreateKernel)(program, "triple", NULL);
  CHECK(kernel != NULL);
  CL(API(clReleaseProgram)(program));
  return kernel;
}

struct result {
  const void* buffers[2];
  cl_event ready;
  int releases;
};

static void release_result(struct ArrowArray* array) {
  struct result* result = array->private_data;
  API(clSVMFree)(context, (void*)result->buffers[1]);
  CL(API(clReleaseEvent)(result->ready));
  result->releases++;
  array->release = NULL;
}

TEST_ON(a_kernel_reads_our_export_and_hands_back_its_result_with_no_copy, "opencl") {
  share_device();
  cl_kernel kernel = build_tripler();
  cl_command_queue queue = new_queue(context);
  cl_event gate = stall(ours.stream, NULL);
  arrowdev_array uploaded = upload_column(test_device(), ours.stream);
  int64_t copied = bytes_copied();

  struct ArrowDeviceArray input;
  CHECK_OK(arrowdev_array_export(uploaded, NULL, 0, NULL, &input, ERR));
  array_close(uploaded);
  CHECK(input.device_type == ARROW_DEVICE_OPENCL && input.device_id == test_device()->device_id);
  CHECK(input.sync_event != NULL);

  struct result result = {.buffers = {NULL, API(clSVMAlloc)(context, CL_MEM_READ_WRITE, COLUMN_BYTES, 0)}};
  size_t rows = COLUMN_ROWS;
  CL(API(clSetKernelArgSVMPointer)(kernel, 0, input.array.buffers[1]));
  CL(API(clSetKernelArgSVMPointer)(kernel, 1, result.buffers[1]));
  CL(API(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &rows, NULL, 1, input.sync_event, &result.ready));
  CL(API(clFlush)(queue));

  struct ArrowDeviceArray output = {.array = {.length = COLUMN_ROWS,
                                              .n_buffers = 2,
                                              .buffers = result.buffers,
                                              .release = release_result,
                                              .private_data = &result},
                                    .device_id = test_device()->device_id,
                                    .device_type = ARROW_DEVICE_OPENCL,
                                    .sync_event = &result.ready};
  arrowdev_array imported, accepted;
  imported = import_device(column_field, &output);
  CHECK_OK(arrowdev_array_accept(imported, NULL, 0, &accepted, ERR));
  CHECK(column_values(accepted).address == result.buffers[1]);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(accepted, NULL, MOMENT, ERR));
  CL(API(clSetUserEventStatus)(gate, CL_COMPLETE));
  CHECK_OK(arrowdev_array_wait(accepted, NULL, PATIENCE, ERR));
  CHECK(bytes_copied() == copied);

  check_multiples(accepted, 3);
  input.array.release(&input.array);
  array_close(imported);
  CHECK(result.releases == 0);
  array_close(accepted);
  drain();
  CHECK(result.releases == 1);
  CL(API(clReleaseEvent)(gate));
  CL(API(clReleaseKernel)(kernel));
  CL(API(clReleaseCommandQueue)(queue));
}

TEST_ON(a_kernel_fills_a_leased_array_after_its_queue_waited_for_ours, "opencl") {
  share_device();
  cl_kernel kernel = build_tripler();
  cl_command_queue queue = new_queue(context);
  const arrowdev_options* theirs = ON_STREAM((uint64_t)queue);
  cl_event gate = stall(ours.stream, NULL);
  arrowdev_array input = upload_column(test_device(), ours.stream);
  arrowdev_array output = allocate_column(test_device());

  size_t rows = COLUMN_ROWS;
  CHECK_OK(arrowdev_array_wait(input, theirs, 0, ERR));
  CL(API(clSetKernelArgSVMPointer)(kernel, 0, column_values(input).address));
  CL(API(clSetKernelArgSVMPointer)(kernel, 1, column_values(output).address));
  CL(API(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &rows, NULL, 0, NULL, NULL));
  CHECK_OK(arrowdev_array_close_after(input, 0, 0, theirs->stream, ERR));
  CHECK_OK(arrowdev_lease_end(output, theirs, ERR));
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(output, NULL, MOMENT, ERR));
  CL(API(clSetUserEventStatus)(gate, CL_COMPLETE));
  check_multiples(output, 3);

  array_close(output);
  CL(API(clReleaseEvent)(gate));
  CL(API(clReleaseKernel)(kernel));
  CL(API(clReleaseCommandQueue)(queue));
}

TEST_ON(another_context_is_told_that_it_cannot_share, "opencl") {
  share_device();
  cl_context other = API(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = new_queue(other);
  arrowdev_array uploaded = upload_column(test_device(), 0), result;
  arrowdev_accept_options accept = {.struct_size = sizeof accept, .context = (uint64_t)other};
  CHECK_STATUS(ARROWDEV_COPY_REQUIRED, arrowdev_array_accept(uploaded, &accept, PATIENCE, &result, ERR));
  CHECK(test_error.reason == ARROWDEV_REASON_CONTEXT_MISMATCH);
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_close_after(uploaded, 0, 0, (uint64_t)queue, ERR));
  array_close(uploaded);
  CL(API(clReleaseCommandQueue)(queue));
  CL(API(clReleaseContext)(other));
}

// Queues a kernel on an array behind a stall, releases the array, and uploads others over it.
static void check_release_under_a_kernel(const arrowdev_device_info* on, cl_command_queue queue) {
  cl_kernel kernel = build_tripler();
  arrowdev_array input = upload_column(on, 0), output = allocate_column(on), others[4];
  struct ArrowDeviceArray exported = export_array(input, ARROWDEV_FINISHED);
  array_close(input);
  cl_event gate = stall((uint64_t)queue, NULL);
  size_t rows = COLUMN_ROWS;
  CL(API(clSetKernelArgSVMPointer)(kernel, 0, exported.array.buffers[1]));
  CL(API(clSetKernelArgSVMPointer)(kernel, 1, column_values(output).address));
  CL(API(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &rows, NULL, 0, NULL, NULL));
  exported.array.release(&exported.array);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_release_drain(5 * MOMENT, ERR));

  struct batch noise = host_batch(FIELD("i", "noise", .flags = 0), COLUMN_ROWS, 1);
  for (int i = 0; i < COUNT_OF(others); i++) {
    others[i] = transfer(noise.array, target(on->device_type, on->device_id, 0));
    CHECK_OK(arrowdev_array_wait(others[i], NULL, PATIENCE, ERR));
  }
  CHECK_OK(arrowdev_lease_end(output, ON_STREAM((uint64_t)queue), ERR));
  CL(API(clSetUserEventStatus)(gate, CL_COMPLETE));
  check_multiples(output, 3);
  for (int i = 0; i < COUNT_OF(others); i++) array_close(others[i]);
  batch_close(noise);
  array_close(output);
  CL(API(clReleaseEvent)(gate));
  CL(API(clReleaseKernel)(kernel));
}

TEST_ON(an_array_outlives_a_kernel_on_our_queue, "opencl") {
  share_device();
  check_release_under_a_kernel(test_device(), (cl_command_queue)ours.stream);
}

// An engine's result: zeros in the present context, with an event of the queue's.
static arrowdev_array import_result(struct result* result, cl_command_queue queue) {
  void* values = API(clSVMAlloc)(context, CL_MEM_READ_WRITE, COLUMN_BYTES, 0);
  *result = (struct result){.buffers = {NULL, values}};
  CL(API(clEnqueueSVMMemFill)(queue, values, "", 1, COLUMN_BYTES, 0, NULL, &result->ready));
  CL(API(clFinish)(queue));
  struct ArrowDeviceArray source = {.array = {.length = COLUMN_ROWS,
                                              .n_buffers = 2,
                                              .buffers = result->buffers,
                                              .release = release_result,
                                              .private_data = result},
                                    .device_id = test_device()->device_id,
                                    .device_type = ARROW_DEVICE_OPENCL,
                                    .sync_event = &result->ready};
  return import_device(column_field, &source);
}

TEST_ON(an_event_shows_that_an_array_is_of_a_context_that_we_cannot_read, "opencl") {
  share_device();
  context = API(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = new_queue(context);
  struct result result;
  arrowdev_array theirs = import_result(&result, queue), accepted;
  CHECK_STATUS(ARROWDEV_COPY_REQUIRED, arrowdev_array_accept(theirs, NULL, 0, &accepted, ERR));
  CHECK_EQ(test_error.reason, ARROWDEV_REASON_CONTEXT_MISMATCH);
  arrowdev_accept_options accept = {sizeof accept, .flags = ARROWDEV_ALLOW_COPY};
  CHECK_FAILS(arrowdev_array_accept(theirs, &accept, PATIENCE, &accepted, ERR), ARROWDEV_UNSUPPORTED, "adopt");
  CHECK_EQ(test_error.reason, ARROWDEV_REASON_CONTEXT_MISMATCH);
  accept.context = (uint64_t)context;
  CHECK_OK(arrowdev_array_accept(theirs, &accept, 0, &accepted, ERR));
  CHECK_EQ(bytes_copied(), 0);
  array_close(accepted);
  array_close(theirs);
  CL(API(clReleaseCommandQueue)(queue));
  CL(API(clReleaseContext)(context));
}

static cl_uint references(cl_context of) {
  cl_uint count;
  CL(API(clGetContextInfo)(of, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL));
  return count;
}

TEST_ON(an_engines_context_and_queue_are_adopted_and_given_back, "opencl") {
  share_device();
  context = API(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = new_queue(context);
  arrowdev_adopt_options adopt = {sizeof adopt, ARROW_DEVICE_OPENCL, .context = (uint64_t)context,
                                  .stream = ours.stream};
  arrowdev_device_info engine = {.struct_size = sizeof engine};
  CHECK_FAILS(arrowdev_device_adopt(&adopt, &engine, ERR), ARROWDEV_INVALID_ARGUMENT, "queue");
  adopt.stream = (uint64_t)queue;
  CHECK_OK(arrowdev_device_adopt(&adopt, &engine, ERR));
  CHECK(open_device(&engine).context == adopt.context && open_device(&engine).stream == adopt.stream);
  check_release_under_a_kernel(&engine, queue);

  // Our array is copied into the engine's context, with an event that its queue takes.
  arrowdev_array uploaded = upload_column(test_device(), 0), accepted;
  arrowdev_accept_options accept = {sizeof accept, ARROWDEV_ALLOW_COPY, .context = adopt.context};
  CHECK_OK(arrowdev_array_accept(uploaded, &accept, PATIENCE, &accepted, ERR));
  CHECK_EQ(describe(accepted).device_id, engine.device_id);
  CHECK_EQ(describe(accepted).reason, ARROWDEV_REASON_CONTEXT_MISMATCH);
  struct ArrowDeviceArray exported = export_array(accepted, 0);
  CL(API(clEnqueueBarrierWithWaitList)(queue, 1, exported.sync_event, NULL));
  check_multiples(accepted, 1);
  exported.array.release(&exported.array);

  struct result result;
  arrowdev_array theirs = import_result(&result, queue);
  CHECK_EQ(describe(theirs).device_id, engine.device_id);
  arrowdev_array back = to_device(theirs);
  check_multiples(back, 0);
  const arrowdev_array arrays[] = {uploaded, accepted, theirs, back};
  for (int i = 0; i < COUNT_OF(arrays); i++) array_close(arrays[i]);
  CHECK_OK(arrowdev_device_disown(ARROW_DEVICE_OPENCL, engine.device_id, PATIENCE, ERR));
  CL(API(clReleaseCommandQueue)(queue));
  if (test_device()->software) CHECK_EVENTUALLY(references(context) == 1);
  CL(API(clReleaseContext)(context));
}

// The test keeps the barrier's event, without which PoCL 3.1 aborts when its command fails.
TEST_ON(a_command_that_fails_loses_the_device, "opencl") {
  share_device();
  if (!test_device()->software) SKIP("what a hardware driver does after a failed event is its own affair");
  static cl_event barrier, gate;
  gate = stall(ours.stream, &barrier);
  arrowdev_array pending = upload_column(test_device(), ours.stream);
  CL(API(clSetUserEventStatus)(gate, CL_OUT_OF_RESOURCES));
  check_loss(test_device(), pending);
}

#else

TEST(second_runtime) { SKIP_WITHOUT("opencl", "the suite was built without the Khronos headers"); }

#endif
