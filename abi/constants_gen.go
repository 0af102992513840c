package abi

// Status is the result of a call.
type Status int32

// The values of Status.
const (
	StatusOK Status = iota
	StatusInvalidArgument
	StatusInvalidData
	StatusStaleHandle
	StatusABIMismatch
	StatusUnsupported
	StatusLimit
	StatusNoMemory
	StatusTimeout
	StatusCancelled
	StatusWrongState
	StatusBusy
	StatusNotFound
	StatusIO
	StatusForked
	StatusInternal
	StatusEnd
	StatusTooLarge
	StatusShutdown
	StatusPeerDied
	StatusWriterFailed
	StatusWriterMissing
	StatusDeadlock
	StatusDamaged
	StatusNoDevice
	StatusDeviceError
	StatusDeviceLost
	StatusCopyRequired
)

// Reason says why data was copied or stayed on the CPU.
type Reason int32

// DeviceType is an ArrowDeviceType.
type DeviceType int32

// The values of DeviceType.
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
