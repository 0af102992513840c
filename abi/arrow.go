package abi

import "structs"

// Handle is the id inside any of the C API's handle types.
type Handle uint64

// DeviceType is an ArrowDeviceType.
type DeviceType int32

// The device types that a backend serves.
const (
	DeviceCPU         DeviceType = 1
	DeviceCUDA        DeviceType = 2
	DeviceCUDAHost    DeviceType = 3
	DeviceOpenCL      DeviceType = 4
	DeviceVulkan      DeviceType = 7
	DeviceMetal       DeviceType = 8
	DeviceROCm        DeviceType = 10
	DeviceROCmHost    DeviceType = 11
	DeviceCUDAManaged DeviceType = 13
)

// The bits of ArrowSchema.Flags.
const (
	ArrowDictionaryOrdered = 1
	ArrowNullable          = 2
	ArrowMapKeysSorted     = 4
)

// ArrowSchema is Arrow's struct. Here and below, pointers are uintptr, so that
// the collector never looks at a foreign or device address.
type ArrowSchema struct {
	_                      structs.HostLayout
	Format, Name, Metadata uintptr
	Flags, NChildren       int64
	Children, Dictionary   uintptr
	Release, PrivateData   uintptr
}

// ArrowArray is Arrow's struct.
type ArrowArray struct {
	_                             structs.HostLayout
	Length, NullCount, Offset     int64
	NBuffers, NChildren           int64
	Buffers, Children, Dictionary uintptr
	Release, PrivateData          uintptr
}

// ArrowDeviceArray is Arrow's struct.
type ArrowDeviceArray struct {
	_          structs.HostLayout
	Array      ArrowArray
	DeviceID   int64
	DeviceType DeviceType
	SyncEvent  uintptr
	Reserved   [3]int64
}

// ArrowArrayStream is Arrow's struct.
type ArrowArrayStream struct {
	_                                structs.HostLayout
	GetSchema, GetNext, GetLastError uintptr
	Release, PrivateData             uintptr
}

// ArrowDeviceArrayStream is Arrow's struct.
type ArrowDeviceArrayStream struct {
	_                                structs.HostLayout
	DeviceType                       DeviceType
	GetSchema, GetNext, GetLastError uintptr
	Release, PrivateData             uintptr
}

// ArrowAsyncTask is Arrow's struct.
type ArrowAsyncTask struct {
	_                        structs.HostLayout
	ExtractData, PrivateData uintptr
}

// ArrowAsyncProducer is Arrow's struct, as abi.h has it.
type ArrowAsyncProducer struct {
	_                               structs.HostLayout
	DeviceType                      DeviceType
	Request, Cancel                 uintptr
	AdditionalMetadata, PrivateData uintptr
}

// ArrowAsyncDeviceStreamHandler is Arrow's struct.
type ArrowAsyncDeviceStreamHandler struct {
	_                                      structs.HostLayout
	OnSchema, OnNextTask, OnError, Release uintptr
	Producer, PrivateData                  uintptr
}
