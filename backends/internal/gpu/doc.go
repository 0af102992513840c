// Package gpu is the part of the CUDA and ROCm backends that they share. Each
// supplies a table of driver calls (driver.h), and gets devices made from it.
package gpu
