// Package opencl is the backend for OpenCL devices with shared virtual memory,
// built with the tag opencl. Buffers are SVM addresses of one context a
// device, streams are in-order command queues, and sync_event is a cl_event*.
package opencl
