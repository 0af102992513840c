package spec

var tensors = Section{
	Title: "DLPack and Python capsules",
	Doc:   "A tensor is a DLManagedTensorVersioned*, passed as void* so that this header does not need dlpack.h.",
	Enums: []Enum{{
		GoType: "Holder", Prefix: "HOLDER_", Doc: "What holds a reference to a Python object.",
		Values: []Value{
			{"CONTEXT", 0, "The context of an arrowdev_release_fn."},
			{"STREAM", 1, "The private_data of an ArrowArrayStream."},
			{"DEVICE_STREAM", 2, "The private_data of an ArrowDeviceArrayStream."},
		},
	}},
	Structs: []Struct{{
		Name: "tensor_options", Doc: "How to export a tensor.",
		Fields: []Field{
			structSize,
			{"uint32_t flags", "ARROWDEV_HAS_STREAM, ARROWDEV_LASTING_STREAM, ARROWDEV_NO_WAIT, ARROWDEV_ALLOW_COPY, ARROWDEV_ALWAYS_COPY, ARROWDEV_UNVERSIONED, ARROWDEV_ARRAY_API, and ARROWDEV_EXCLUSIVE to leave out the read-only mark."},
			{"uint64_t stream", "The consumer's stream, which is made to wait. With none, the host waits."},
			{"int32_t type_bits", "If not 0, the bytes of a uint8 array are read as the tensor described here."},
			{"int32_t type_code", "A DLDataTypeCode."},
			{"int64_t ndim", ""},
			{"const int64_t* shape", ""},
			{"const int64_t* strides", "In elements. NULL means row-major."},
			{"int32_t device_type", "If not 0, the DLDevice that the consumer wants. Pinned and managed memory are shared as the CPU's, and managed memory as its GPU's; anything else is a copy."},
			{"int32_t device_id", ""},
		},
	}},
	Functions: []Function{{
		Name: "tensor_export",
		Doc: `Shares a numeric, fixed-size list or fixed-shape tensor array as a tensor, whose deleter the consumer calls.
Nulls and bit-packed booleans give ARROWDEV_UNSUPPORTED. After a timeout the call can be repeated.

With ARROWDEV_ARRAY_API, stream is numbered as in Python's array API: -1 for no wait, 1 for CUDA's default stream and 0 for ROCm's,
which are also what no stream means there. With no stream and no device, pinned and managed memory are waited for and given as the CPU's.
Values on a GPU that are not aligned to 16 bytes, which XLA refuses, need a copy.`,
		Params: params(array, "const arrowdev_tensor_options* options", timeout, "out void** tensor"), Blocks: "with no stream, " + forData,
	}, {
		Name: "tensor_import",
		Doc: `Takes a row-major tensor, with no copy: one dimension becomes a numeric array, and more a fixed-shape tensor array. On success the tensor moves.
Flags: ARROWDEV_UNVERSIONED; ARROWDEV_HAS_STREAM records the array's event on the stream that the tensor is ready on.`,
		Params: params("void* tensor", options, outArray),
	}, {
		Name: "capsule_destructor", Returns: "void*",
		Doc: `For Python bindings. Returns a PyCapsule destructor for Arrow's and DLPack's capsule names, given the addresses of PyCapsule_GetName,
PyCapsule_GetPointer and the function that frees the Arrow structs. It is C, so it is safe while Python exits.`,
		Params: params("void* get_name", "void* get_pointer", "void* free_struct"),
	}, {
		Name: "object_releaser", Returns: "void*",
		Doc: `Returns the release callback of an ARROWDEV_HOLDER_*, which drops its reference, given the addresses of Py_IsInitialized,
PyGILState_Ensure, Py_DecRef and PyGILState_Release. Once Python is exiting it leaves the object alone.`,
		Params: params("int32_t holder", "void* is_running", "void* lock", "void* drop", "void* unlock"),
	}},
}
