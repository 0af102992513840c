// Package cuda is the backend for NVIDIA GPUs, through the driver API. It
// registers itself when built with the cuda tag, and needs no toolkit to build.
package cuda
