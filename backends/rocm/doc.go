// Package rocm is the backend for AMD GPUs, through the HIP runtime. It
// registers itself when built with the rocm tag, and needs no SDK to build.
package rocm
