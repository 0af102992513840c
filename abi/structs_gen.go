// Code generated from abi/internal/spec. DO NOT EDIT.

package abi

import (
	"structs"
	"unsafe"
)

// ErrorReport is arrowdev_error. What went wrong. It needs no setting up.
type ErrorReport struct {
	_       structs.HostLayout
	Status  Status
	Reason  Reason
	Lane    int32
	Message [4084]byte
}

var _ [4096]byte = [unsafe.Sizeof(ErrorReport{})]byte{}

// Options is arrowdev_options. Options of the calls that need only flags and a stream.
type Options struct {
	_          structs.HostLayout
	StructSize uint32
	Flags      Flag
	Stream     uint64
}

var _ [16]byte = [unsafe.Sizeof(Options{})]byte{}

// BackendInfo is arrowdev_backend_info. A backend, whether or not it is built in.
type BackendInfo struct {
	_           structs.HostLayout
	StructSize  uint32
	BuiltIn     int32
	DeviceCount int64
	Name        [16]byte
	Problem     [512]byte
}

var _ [544]byte = [unsafe.Sizeof(BackendInfo{})]byte{}

// DeviceInfo is arrowdev_device_info. A device.
type DeviceInfo struct {
	_            structs.HostLayout
	StructSize   uint32
	DeviceType   DeviceType
	DeviceID     int64
	PinnedType   DeviceType
	ManagedType  DeviceType
	Capabilities Capability
	Software     int32
	Lost         int32
	Reason       Reason
	MemoryBytes  int64
	Alignment    int64
	Name         [48]byte
	Model        [128]byte
	Driver       [128]byte
	Note         [1024]byte
}

var _ [1384]byte = [unsafe.Sizeof(DeviceInfo{})]byte{}

// DeviceHandles is arrowdev_device_handles. The driver's handles for a device, which last as long as the device. Those that its API lacks are 0.
type DeviceHandles struct {
	_           structs.HostLayout
	StructSize  uint32
	QueueFamily uint32
	Context     uint64
	Device      uint64
	Instance    uint64
	Stream      uint64
}

var _ [40]byte = [unsafe.Sizeof(DeviceHandles{})]byte{}

// AdoptOptions is arrowdev_adopt_options. A device of the caller's: either a context, or a way to read a device that no backend serves.
type AdoptOptions struct {
	_               structs.HostLayout
	StructSize      uint32
	DeviceType      DeviceType
	Context         uint64
	Device          uint64
	Stream          uint64
	DeviceID        int64
	Read            uintptr
	Poll            uintptr
	CallbackContext uintptr
}

var _ [64]byte = [unsafe.Sizeof(AdoptOptions{})]byte{}

// Node is arrowdev_node. One field of an array.
type Node struct {
	_         structs.HostLayout
	Length    int64
	NullCount int64
	Offset    int64
	NBuffers  int64
}

var _ [32]byte = [unsafe.Sizeof(Node{})]byte{}

// Buffer is arrowdev_buffer. One buffer of a node.
type Buffer struct {
	_          structs.HostLayout
	Address    uintptr
	Size       int64
	Allocation uint64
	Offset     int64
}

var _ [32]byte = [unsafe.Sizeof(Buffer{})]byte{}

// WrapOptions is arrowdev_wrap_options. Where wrapped buffers are and who frees them.
type WrapOptions struct {
	_              structs.HostLayout
	StructSize     uint32
	Flags          Flag
	DeviceType     DeviceType
	Reserved       int32
	DeviceID       int64
	Stream         uint64
	Release        uintptr
	ReleaseContext uintptr
}

var _ [48]byte = [unsafe.Sizeof(WrapOptions{})]byte{}

// Column is arrowdev_column. A column that is to join a batch.
type Column struct {
	_     structs.HostLayout
	Name  uintptr
	Array Handle
}

var _ [16]byte = [unsafe.Sizeof(Column{})]byte{}

// ArrayInfo is arrowdev_array_info. An array.
type ArrayInfo struct {
	_          structs.HostLayout
	StructSize uint32
	DeviceType DeviceType
	DeviceID   int64
	Length     int64
	NullCount  int64
	NChildren  int64
	NNodes     int64
	Reason     Reason
	Leased     int32
}

var _ [56]byte = [unsafe.Sizeof(ArrayInfo{})]byte{}

// TransferOptions is arrowdev_transfer_options. Where data is to go.
type TransferOptions struct {
	_                structs.HostLayout
	StructSize       uint32
	Flags            Flag
	DeviceType       DeviceType
	Reserved         int32
	DeviceID         int64
	Stream           uint64
	Allocate         uintptr
	Free             uintptr
	AllocatorContext uintptr
}

var _ [56]byte = [unsafe.Sizeof(TransferOptions{})]byte{}

// AcceptedDevice is arrowdev_accepted_device. A device that a consumer accepts.
type AcceptedDevice struct {
	_          structs.HostLayout
	DeviceType DeviceType
	Reserved   int32
	DeviceID   int64
}

var _ [16]byte = [unsafe.Sizeof(AcceptedDevice{})]byte{}

// AcceptOptions is arrowdev_accept_options. What a consumer can use.
type AcceptOptions struct {
	_          structs.HostLayout
	StructSize uint32
	Flags      Flag
	Devices    uintptr
	NDevices   int64
	Context    uint64
}

var _ [32]byte = [unsafe.Sizeof(AcceptOptions{})]byte{}

// TensorOptions is arrowdev_tensor_options. How to export a tensor.
type TensorOptions struct {
	_          structs.HostLayout
	StructSize uint32
	Flags      Flag
	Stream     uint64
	TypeBits   int32
	TypeCode   int32
	Ndim       int64
	Shape      uintptr
	Strides    uintptr
	DeviceType DeviceType
	DeviceID   int32
}

var _ [56]byte = [unsafe.Sizeof(TensorOptions{})]byte{}

// IPCOptions is arrowdev_ipc_options. How to write Arrow IPC.
type IPCOptions struct {
	_           structs.HostLayout
	StructSize  uint32
	Form        Form
	Compression Compression
	Reserved    int32
}

var _ [16]byte = [unsafe.Sizeof(IPCOptions{})]byte{}

// ArenaOptions is arrowdev_arena_options. The shape of a new arena.
type ArenaOptions struct {
	_           structs.HostLayout
	StructSize  uint32
	Kind        Kind
	Capacity    int64
	SegmentSize int64
	Lanes       int32
	MaxUnits    int32
	Name        uintptr
	MemoSize    int64
	Limit       int64
	Readers     int32
	Broadcast   int32
}

var _ [64]byte = [unsafe.Sizeof(ArenaOptions{})]byte{}

// ArenaInfo is arrowdev_arena_info. An arena.
type ArenaInfo struct {
	_             structs.HostLayout
	StructSize    uint32
	Kind          Kind
	Capacity      int64
	SegmentSize   int64
	Lanes         int32
	MaxUnits      int32
	Descriptor    int32
	FormatVersion int32
	ShutDown      int32
	Reserved      int32
	Epoch         uint64
	Data          uintptr
	DataSize      int64
	Token         [4096]byte
	Limit         int64
	MemoryBytes   int64
	Readers       int32
	Broadcast     int32
	AnyWriters    int32
	Reserved2     int32
}

var _ [4200]byte = [unsafe.Sizeof(ArenaInfo{})]byte{}

// LaneInfo is arrowdev_lane_info. A lane's figures.
type LaneInfo struct {
	_               structs.HostLayout
	StructSize      uint32
	State           Lane
	UsedBytes       int64
	HighWaterBytes  int64
	UnreadUnits     int64
	HeldUnits       int64
	HeldBytes       int64
	CommittedUnits  int64
	WriterBlockedNS int64
	ReaderBlockedNS int64
}

var _ [72]byte = [unsafe.Sizeof(LaneInfo{})]byte{}

// ReaderInfo is arrowdev_reader_info. The figures of a reader's place, over all lanes.
type ReaderInfo struct {
	_           structs.HostLayout
	StructSize  uint32
	State       Lane
	Process     int32
	Slowest     int32
	TakenUnits  int64
	UnreadUnits int64
	HeldUnits   int64
	HeldBytes   int64
	LostUnits   int64
	BlockedNS   int64
}

var _ [64]byte = [unsafe.Sizeof(ReaderInfo{})]byte{}

// Part is arrowdev_part. One part of a unit: bytes or an array.
type Part struct {
	_     structs.HostLayout
	Data  uintptr
	Size  int64
	Array Handle
}

var _ [24]byte = [unsafe.Sizeof(Part{})]byte{}

// ReaderOptions is arrowdev_reader_options. How to read.
type ReaderOptions struct {
	_               structs.HostLayout
	StructSize      uint32
	Flags           Flag
	AttachTimeoutNS int64
	PinnedType      DeviceType
	Reserved        int32
	PinnedID        int64
}

var _ [32]byte = [unsafe.Sizeof(ReaderOptions{})]byte{}

// UnitInfo is arrowdev_unit_info. A unit.
type UnitInfo struct {
	_          structs.HostLayout
	StructSize uint32
	Lane       int32
	Tag        uint64
	NParts     int64
	View       Handle
	Span       int64
	Sequence   uint64
	Epoch      uint64
}

var _ [56]byte = [unsafe.Sizeof(UnitInfo{})]byte{}

// DLTensor is arrowdev_dl_tensor. DLPack's DLTensor, for programs without dlpack.h. A pointer to either may be cast to the other.
type DLTensor struct {
	_          structs.HostLayout
	Data       uintptr
	DeviceType DeviceType
	DeviceID   int32
	Ndim       int32
	Code       uint8
	Bits       uint8
	Lanes      uint16
	Shape      uintptr
	Strides    uintptr
	ByteOffset uint64
}

var _ [48]byte = [unsafe.Sizeof(DLTensor{})]byte{}

// MessagePart is arrowdev_message_part. One part of a message. A part with an array or a tensor may leave its type zero; any other field that its type does not use must be zero.
type MessagePart struct {
	_       structs.HostLayout
	Name    uintptr
	Type    PartType
	Hint    uint32
	Data    uintptr
	Size    int64
	Array   Handle
	Tensor  uintptr
	Integer int64
	Real    float64
}

var _ [64]byte = [unsafe.Sizeof(MessagePart{})]byte{}

// Message is arrowdev_message. A message to send, or one received. A received one can be sent on as it is.
type Message struct {
	_          structs.HostLayout
	StructSize uint32
	Flags      Flag
	Stream     uint64
	Parts      uintptr
	NParts     int64
	Tag        uint64
	Mark       Mark
	Lane       int32
	View       Handle
	Plain      int32
	Reason     Reason
}

var _ [64]byte = [unsafe.Sizeof(Message{})]byte{}

// ReceiveOptions is arrowdev_receive_options. How to receive a message.
type ReceiveOptions struct {
	_                 structs.HostLayout
	StructSize        uint32
	Flags             Flag
	Prefetch          int64
	AllocatorHintMask uint32
	AllocatorHint     uint32
	AllocatorStream   uint64
	LaneOrder         uintptr
	NLaneOrder        int64
}

var _ [48]byte = [unsafe.Sizeof(ReceiveOptions{})]byte{}

// ShareItem is arrowdev_share_item. Where an item is. With it, an item that is only bytes can be read with no call.
type ShareItem struct {
	_      structs.HostLayout
	Offset int64
	Size   int64
	Hint   int64
}

var _ [24]byte = [unsafe.Sizeof(ShareItem{})]byte{}

// ShareInfo is arrowdev_share_info. Finished shared data. The pointers are to read-only memory, and last until the handle is closed.
type ShareInfo struct {
	_          structs.HostLayout
	StructSize uint32
	Reserved   int32
	Tag        uint64
	Items      uintptr
	NItems     int64
	Data       uintptr
	Size       int64
	Token      [64]byte
}

var _ [112]byte = [unsafe.Sizeof(ShareInfo{})]byte{}

// Report is arrowdev_report. A verdict on an arena, for a person to read.
type Report struct {
	_          structs.HostLayout
	StructSize uint32
	Text       [2044]byte
}

var _ [2048]byte = [unsafe.Sizeof(Report{})]byte{}

// Finding is arrowdev_finding. One departure from a rule.
type Finding struct {
	_       structs.HostLayout
	Rule    int32
	Level   int32
	Batch   int64
	Field   [256]byte
	Message [512]byte
}

var _ [784]byte = [unsafe.Sizeof(Finding{})]byte{}
