// Code generated from abi/internal/spec. DO NOT EDIT.

package main

import "C"

import (
	"unsafe"

	"arrowdev/abi"
)

//export arrowdev_go_abi_check
func arrowdev_go_abi_check(majorArg uint32, minorArg uint32, schema_sizeArg uint32, array_sizeArg uint32, device_array_sizeArg uint32, device_stream_sizeArg uint32, async_producer_sizeArg uint32, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = abiCheck(majorArg, minorArg, schema_sizeArg, array_sizeArg, device_array_sizeArg, device_stream_sizeArg, async_producer_sizeArg)
	return
}

//export arrowdev_go_release_drain
func arrowdev_go_release_drain(timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = releaseDrain(timeout_nsArg)
	return
}

//export arrowdev_go_backend_describe
func arrowdev_go_backend_describe(indexArg int32, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = backendDescribe(indexArg, (*abi.BackendInfo)(infoArg))
	return
}

//export arrowdev_go_device_describe
func arrowdev_go_device_describe(indexArg int32, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = deviceDescribe(indexArg, (*abi.DeviceInfo)(infoArg))
	return
}

//export arrowdev_go_device_find
func arrowdev_go_device_find(nameArg uintptr, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = deviceFind(nameArg, (*abi.DeviceInfo)(infoArg))
	return
}

//export arrowdev_go_device_open
func arrowdev_go_device_open(device_typeArg int32, device_idArg int64, handlesArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = deviceOpen(device_typeArg, device_idArg, (*abi.DeviceHandles)(handlesArg))
	return
}

//export arrowdev_go_device_adopt
func arrowdev_go_device_adopt(optionsArg unsafe.Pointer, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = deviceAdopt((*abi.AdoptOptions)(optionsArg), (*abi.DeviceInfo)(infoArg))
	return
}

//export arrowdev_go_device_disown
func arrowdev_go_device_disown(device_typeArg int32, device_idArg int64, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = deviceDisown(device_typeArg, device_idArg, timeout_nsArg)
	return
}

//export arrowdev_go_device_limit_pool
func arrowdev_go_device_limit_pool(device_typeArg int32, device_idArg int64, max_idle_bytesArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = deviceLimitPool(device_typeArg, device_idArg, max_idle_bytesArg)
	return
}

//export arrowdev_go_device_trim_pool
func arrowdev_go_device_trim_pool(device_typeArg int32, device_idArg int64, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = deviceTrimPool(device_typeArg, device_idArg, timeout_nsArg)
	return
}

//export arrowdev_go_layout_create
func arrowdev_go_layout_create(schemaArg unsafe.Pointer, layoutArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = layoutCreate((*abi.ArrowSchema)(schemaArg), (*abi.Handle)(layoutArg))
	return
}

//export arrowdev_go_layout_export
func arrowdev_go_layout_export(layoutArg uint64, schemaArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = layoutExport(abi.Handle(layoutArg), (*abi.ArrowSchema)(schemaArg))
	return
}

//export arrowdev_go_layout_check
func arrowdev_go_layout_check(layoutArg uint64, sourceArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = layoutCheck(abi.Handle(layoutArg), (*abi.ArrowArray)(sourceArg))
	return
}

//export arrowdev_go_layout_close
func arrowdev_go_layout_close(layoutArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = layoutClose(abi.Handle(layoutArg))
	return
}

//export arrowdev_go_array_import
func arrowdev_go_array_import(layoutArg uint64, sourceArg unsafe.Pointer, optionsArg unsafe.Pointer, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayImport(abi.Handle(layoutArg), (*abi.ArrowDeviceArray)(sourceArg), (*abi.Options)(optionsArg), (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_array_import_cpu
func arrowdev_go_array_import_cpu(layoutArg uint64, sourceArg unsafe.Pointer, optionsArg unsafe.Pointer, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayImportCPU(abi.Handle(layoutArg), (*abi.ArrowArray)(sourceArg), (*abi.Options)(optionsArg), (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_array_wrap
func arrowdev_go_array_wrap(layoutArg uint64, nodesArg uintptr, n_nodesArg int64, buffersArg uintptr, n_buffersArg int64, optionsArg unsafe.Pointer, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayWrap(abi.Handle(layoutArg), nodesArg, n_nodesArg, buffersArg, n_buffersArg, (*abi.WrapOptions)(optionsArg), (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_array_export
func arrowdev_go_array_export(arrayArg uint64, optionsArg unsafe.Pointer, timeout_nsArg int64, schemaArg unsafe.Pointer, targetArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayExport(abi.Handle(arrayArg), (*abi.Options)(optionsArg), timeout_nsArg, (*abi.ArrowSchema)(schemaArg), (*abi.ArrowDeviceArray)(targetArg))
	return
}

//export arrowdev_go_array_export_cpu
func arrowdev_go_array_export_cpu(arrayArg uint64, optionsArg unsafe.Pointer, timeout_nsArg int64, schemaArg unsafe.Pointer, targetArg unsafe.Pointer, reasonArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayExportCPU(abi.Handle(arrayArg), (*abi.Options)(optionsArg), timeout_nsArg, (*abi.ArrowSchema)(schemaArg), (*abi.ArrowArray)(targetArg), (*int32)(reasonArg))
	return
}

//export arrowdev_go_array_describe
func arrowdev_go_array_describe(arrayArg uint64, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayDescribe(abi.Handle(arrayArg), (*abi.ArrayInfo)(infoArg))
	return
}

//export arrowdev_go_array_layout
func arrowdev_go_array_layout(arrayArg uint64, layoutArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayLayout(abi.Handle(arrayArg), (*abi.Handle)(layoutArg))
	return
}

//export arrowdev_go_array_node
func arrowdev_go_array_node(arrayArg uint64, indexArg int64, nodeArg unsafe.Pointer, buffersArg uintptr, max_buffersArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayNode(abi.Handle(arrayArg), indexArg, (*abi.Node)(nodeArg), buffersArg, max_buffersArg)
	return
}

//export arrowdev_go_array_slice
func arrowdev_go_array_slice(arrayArg uint64, offsetArg int64, lengthArg int64, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arraySlice(abi.Handle(arrayArg), offsetArg, lengthArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_array_select
func arrowdev_go_array_select(arrayArg uint64, columnsArg uintptr, n_columnsArg int64, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arraySelect(abi.Handle(arrayArg), columnsArg, n_columnsArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_array_column
func arrowdev_go_array_column(arrayArg uint64, columnArg int64, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayColumn(abi.Handle(arrayArg), columnArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_array_join
func arrowdev_go_array_join(batchArg uint64, columnsArg uintptr, n_columnsArg int64, timeout_nsArg int64, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayJoin(abi.Handle(batchArg), columnsArg, n_columnsArg, timeout_nsArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_array_validate
func arrowdev_go_array_validate(arrayArg uint64, optionsArg unsafe.Pointer, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayValidate(abi.Handle(arrayArg), (*abi.Options)(optionsArg), timeout_nsArg)
	return
}

//export arrowdev_go_array_close
func arrowdev_go_array_close(arrayArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayClose(abi.Handle(arrayArg))
	return
}

//export arrowdev_go_array_close_after
func arrowdev_go_array_close_after(arrayArg uint64, device_typeArg int32, device_idArg int64, streamArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayCloseAfter(abi.Handle(arrayArg), device_typeArg, device_idArg, streamArg)
	return
}

//export arrowdev_go_array_transfer
func arrowdev_go_array_transfer(arrayArg uint64, optionsArg unsafe.Pointer, timeout_nsArg int64, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayTransfer(abi.Handle(arrayArg), (*abi.TransferOptions)(optionsArg), timeout_nsArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_array_accept
func arrowdev_go_array_accept(arrayArg uint64, optionsArg unsafe.Pointer, timeout_nsArg int64, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayAccept(abi.Handle(arrayArg), (*abi.AcceptOptions)(optionsArg), timeout_nsArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_array_allocate
func arrowdev_go_array_allocate(layoutArg uint64, nodesArg uintptr, n_nodesArg int64, buffersArg uintptr, n_buffersArg int64, optionsArg unsafe.Pointer, timeout_nsArg int64, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayAllocate(abi.Handle(layoutArg), nodesArg, n_nodesArg, buffersArg, n_buffersArg, (*abi.TransferOptions)(optionsArg), timeout_nsArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_array_wait
func arrowdev_go_array_wait(arrayArg uint64, optionsArg unsafe.Pointer, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayWait(abi.Handle(arrayArg), (*abi.Options)(optionsArg), timeout_nsArg)
	return
}

//export arrowdev_go_array_cancel
func arrowdev_go_array_cancel(arrayArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arrayCancel(abi.Handle(arrayArg))
	return
}

//export arrowdev_go_event_wait
func arrowdev_go_event_wait(sourceArg unsafe.Pointer, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = eventWait((*abi.ArrowDeviceArray)(sourceArg), timeout_nsArg)
	return
}

//export arrowdev_go_lease_begin
func arrowdev_go_lease_begin(arrayArg uint64, optionsArg unsafe.Pointer, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = leaseBegin(abi.Handle(arrayArg), (*abi.Options)(optionsArg), timeout_nsArg)
	return
}

//export arrowdev_go_lease_end
func arrowdev_go_lease_end(arrayArg uint64, optionsArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = leaseEnd(abi.Handle(arrayArg), (*abi.Options)(optionsArg))
	return
}

//export arrowdev_go_tensor_export
func arrowdev_go_tensor_export(arrayArg uint64, optionsArg unsafe.Pointer, timeout_nsArg int64, tensorArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = tensorExport(abi.Handle(arrayArg), (*abi.TensorOptions)(optionsArg), timeout_nsArg, (*uintptr)(tensorArg))
	return
}

//export arrowdev_go_tensor_import
func arrowdev_go_tensor_import(tensorArg uintptr, optionsArg unsafe.Pointer, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = tensorImport(tensorArg, (*abi.Options)(optionsArg), (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_stream_import
func arrowdev_go_stream_import(sourceArg unsafe.Pointer, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamImport((*abi.ArrowDeviceArrayStream)(sourceArg), (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_stream_import_cpu
func arrowdev_go_stream_import_cpu(sourceArg unsafe.Pointer, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamImportCPU((*abi.ArrowArrayStream)(sourceArg), (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_stream_import_async
func arrowdev_go_stream_import_async(depthArg int32, handlerArg unsafe.Pointer, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamImportAsync(depthArg, (*abi.ArrowAsyncDeviceStreamHandler)(handlerArg), (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_stream_create
func arrowdev_go_stream_create(layoutArg uint64, arraysArg uintptr, n_arraysArg int64, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamCreate(abi.Handle(layoutArg), arraysArg, n_arraysArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_stream_transfer
func arrowdev_go_stream_transfer(streamArg uint64, optionsArg unsafe.Pointer, prefetchArg int32, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamTransfer(abi.Handle(streamArg), (*abi.TransferOptions)(optionsArg), prefetchArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_stream_layout
func arrowdev_go_stream_layout(streamArg uint64, timeout_nsArg int64, layoutArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamLayout(abi.Handle(streamArg), timeout_nsArg, (*abi.Handle)(layoutArg))
	return
}

//export arrowdev_go_stream_next
func arrowdev_go_stream_next(streamArg uint64, timeout_nsArg int64, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamNext(abi.Handle(streamArg), timeout_nsArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_stream_export
func arrowdev_go_stream_export(streamArg uint64, optionsArg unsafe.Pointer, timeout_nsArg int64, targetArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamExport(abi.Handle(streamArg), (*abi.Options)(optionsArg), timeout_nsArg, (*abi.ArrowDeviceArrayStream)(targetArg))
	return
}

//export arrowdev_go_stream_export_cpu
func arrowdev_go_stream_export_cpu(streamArg uint64, optionsArg unsafe.Pointer, timeout_nsArg int64, targetArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamExportCPU(abi.Handle(streamArg), (*abi.Options)(optionsArg), timeout_nsArg, (*abi.ArrowArrayStream)(targetArg))
	return
}

//export arrowdev_go_stream_export_async
func arrowdev_go_stream_export_async(streamArg uint64, optionsArg unsafe.Pointer, handlerArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamExportAsync(abi.Handle(streamArg), (*abi.Options)(optionsArg), (*abi.ArrowAsyncDeviceStreamHandler)(handlerArg))
	return
}

//export arrowdev_go_stream_cancel
func arrowdev_go_stream_cancel(streamArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamCancel(abi.Handle(streamArg))
	return
}

//export arrowdev_go_stream_close
func arrowdev_go_stream_close(streamArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = streamClose(abi.Handle(streamArg))
	return
}

//export arrowdev_go_ipc_open
func arrowdev_go_ipc_open(pathArg uintptr, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = ipcOpen(pathArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_ipc_open_descriptor
func arrowdev_go_ipc_open_descriptor(descriptorArg int32, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = ipcOpenDescriptor(descriptorArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_ipc_open_callback
func arrowdev_go_ipc_open_callback(read_bytesArg uintptr, seekArg uintptr, releaseArg uintptr, contextArg uintptr, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = ipcOpenCallback(read_bytesArg, seekArg, releaseArg, contextArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_ipc_write
func arrowdev_go_ipc_write(streamArg uint64, pathArg uintptr, optionsArg unsafe.Pointer, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = ipcWrite(abi.Handle(streamArg), pathArg, (*abi.IPCOptions)(optionsArg), timeout_nsArg)
	return
}

//export arrowdev_go_ipc_write_descriptor
func arrowdev_go_ipc_write_descriptor(streamArg uint64, descriptorArg int32, optionsArg unsafe.Pointer, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = ipcWriteDescriptor(abi.Handle(streamArg), descriptorArg, (*abi.IPCOptions)(optionsArg), timeout_nsArg)
	return
}

//export arrowdev_go_ipc_write_callback
func arrowdev_go_ipc_write_callback(streamArg uint64, write_bytesArg uintptr, contextArg uintptr, optionsArg unsafe.Pointer, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = ipcWriteCallback(abi.Handle(streamArg), write_bytesArg, contextArg, (*abi.IPCOptions)(optionsArg), timeout_nsArg)
	return
}

//export arrowdev_go_arena_create
func arrowdev_go_arena_create(optionsArg unsafe.Pointer, arenaArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaCreate((*abi.ArenaOptions)(optionsArg), (*abi.Handle)(arenaArg))
	return
}

//export arrowdev_go_arena_attach
func arrowdev_go_arena_attach(token_or_nameArg uintptr, timeout_nsArg int64, arenaArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaAttach(token_or_nameArg, timeout_nsArg, (*abi.Handle)(arenaArg))
	return
}

//export arrowdev_go_arena_attach_descriptor
func arrowdev_go_arena_attach_descriptor(descriptorArg int32, arenaArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaAttachDescriptor(descriptorArg, (*abi.Handle)(arenaArg))
	return
}

//export arrowdev_go_arena_invite
func arrowdev_go_arena_invite(arenaArg uint64, descriptorArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaInvite(abi.Handle(arenaArg), (*int32)(descriptorArg))
	return
}

//export arrowdev_go_declare_worker
func arrowdev_go_declare_worker(arenasArg uintptr, n_arenasArg int64, pooledArg int32, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = declareWorker(arenasArg, n_arenasArg, pooledArg)
	return
}

//export arrowdev_go_arena_note_endless_wait
func arrowdev_go_arena_note_endless_wait(arenaArg uint64, check_threadsArg int32, desertedArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaNoteEndlessWait(abi.Handle(arenaArg), check_threadsArg, (*int32)(desertedArg))
	return
}

//export arrowdev_go_arena_describe
func arrowdev_go_arena_describe(arenaArg uint64, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaDescribe(abi.Handle(arenaArg), (*abi.ArenaInfo)(infoArg))
	return
}

//export arrowdev_go_arena_describe_lane
func arrowdev_go_arena_describe_lane(arenaArg uint64, laneArg int32, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaDescribeLane(abi.Handle(arenaArg), laneArg, (*abi.LaneInfo)(infoArg))
	return
}

//export arrowdev_go_arena_describe_reader
func arrowdev_go_arena_describe_reader(arenaArg uint64, placeArg int32, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaDescribeReader(abi.Handle(arenaArg), placeArg, (*abi.ReaderInfo)(infoArg))
	return
}

//export arrowdev_go_arena_shutdown
func arrowdev_go_arena_shutdown(arenaArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaShutdown(abi.Handle(arenaArg))
	return
}

//export arrowdev_go_arena_close
func arrowdev_go_arena_close(arenaArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaClose(abi.Handle(arenaArg))
	return
}

//export arrowdev_go_arena_unlink
func arrowdev_go_arena_unlink(nameArg uintptr, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaUnlink(nameArg)
	return
}

//export arrowdev_go_writer_open
func arrowdev_go_writer_open(arenaArg uint64, laneArg int32, writerArg unsafe.Pointer, claimed_laneArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerOpen(abi.Handle(arenaArg), laneArg, (*abi.Handle)(writerArg), (*int32)(claimed_laneArg))
	return
}

//export arrowdev_go_writer_send
func arrowdev_go_writer_send(writerArg uint64, partsArg uintptr, n_partsArg int64, tagArg uint64, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerSend(abi.Handle(writerArg), partsArg, n_partsArg, tagArg, timeout_nsArg)
	return
}

//export arrowdev_go_writer_send_array
func arrowdev_go_writer_send_array(writerArg uint64, arrayArg uint64, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerSendArray(abi.Handle(writerArg), abi.Handle(arrayArg), timeout_nsArg)
	return
}

//export arrowdev_go_writer_send_stream
func arrowdev_go_writer_send_stream(writerArg uint64, streamArg uint64, tagArg uint64, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerSendStream(abi.Handle(writerArg), abi.Handle(streamArg), tagArg, timeout_nsArg)
	return
}

//export arrowdev_go_writer_begin_unit
func arrowdev_go_writer_begin_unit(writerArg uint64, sizeArg int64, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerBeginUnit(abi.Handle(writerArg), sizeArg, timeout_nsArg)
	return
}

//export arrowdev_go_writer_write_binary
func arrowdev_go_writer_write_binary(writerArg uint64, dataArg uintptr, nbytesArg int64, timeout_nsArg int64, offsetArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerWriteBinary(abi.Handle(writerArg), dataArg, nbytesArg, timeout_nsArg, (*int64)(offsetArg))
	return
}

//export arrowdev_go_writer_reserve
func arrowdev_go_writer_reserve(writerArg uint64, nbytesArg int64, timeout_nsArg int64, dataArg unsafe.Pointer, offsetArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerReserve(abi.Handle(writerArg), nbytesArg, timeout_nsArg, (*uintptr)(dataArg), (*int64)(offsetArg))
	return
}

//export arrowdev_go_writer_commit_unit
func arrowdev_go_writer_commit_unit(writerArg uint64, tagArg uint64, spanArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerCommitUnit(abi.Handle(writerArg), tagArg, (*int64)(spanArg))
	return
}

//export arrowdev_go_writer_abort_unit
func arrowdev_go_writer_abort_unit(writerArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerAbortUnit(abi.Handle(writerArg))
	return
}

//export arrowdev_go_writer_reset
func arrowdev_go_writer_reset(writerArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerReset(abi.Handle(writerArg))
	return
}

//export arrowdev_go_writer_finish
func arrowdev_go_writer_finish(writerArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerFinish(abi.Handle(writerArg))
	return
}

//export arrowdev_go_writer_fail
func arrowdev_go_writer_fail(writerArg uint64, messageArg uintptr, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerFail(abi.Handle(writerArg), messageArg)
	return
}

//export arrowdev_go_writer_descriptor
func arrowdev_go_writer_descriptor(writerArg uint64, descriptorArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerDescriptor(abi.Handle(writerArg), (*int32)(descriptorArg))
	return
}

//export arrowdev_go_writer_cancel
func arrowdev_go_writer_cancel(writerArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerCancel(abi.Handle(writerArg))
	return
}

//export arrowdev_go_writer_close
func arrowdev_go_writer_close(writerArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerClose(abi.Handle(writerArg))
	return
}

//export arrowdev_go_writer_abandon
func arrowdev_go_writer_abandon(writerArg uint64, failureArg uintptr, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerAbandon(abi.Handle(writerArg), failureArg)
	return
}

//export arrowdev_go_reader_open
func arrowdev_go_reader_open(arenaArg uint64, optionsArg unsafe.Pointer, readerArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerOpen(abi.Handle(arenaArg), (*abi.ReaderOptions)(optionsArg), (*abi.Handle)(readerArg))
	return
}

//export arrowdev_go_reader_receive
func arrowdev_go_reader_receive(readerArg uint64, laneArg int32, optionsArg unsafe.Pointer, timeout_nsArg int64, infoArg unsafe.Pointer, partsArg uintptr, max_partsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerReceive(abi.Handle(readerArg), laneArg, (*abi.Options)(optionsArg), timeout_nsArg, (*abi.UnitInfo)(infoArg), partsArg, max_partsArg)
	return
}

//export arrowdev_go_reader_receive_array
func arrowdev_go_reader_receive_array(readerArg uint64, laneArg int32, optionsArg unsafe.Pointer, timeout_nsArg int64, resultArg unsafe.Pointer, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerReceiveArray(abi.Handle(readerArg), laneArg, (*abi.Options)(optionsArg), timeout_nsArg, (*abi.Handle)(resultArg), (*abi.UnitInfo)(infoArg))
	return
}

//export arrowdev_go_reader_stream
func arrowdev_go_reader_stream(readerArg uint64, laneArg int32, optionsArg unsafe.Pointer, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerStream(abi.Handle(readerArg), laneArg, (*abi.Options)(optionsArg), (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_reader_next_unit
func arrowdev_go_reader_next_unit(readerArg uint64, laneArg int32, timeout_nsArg int64, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerNextUnit(abi.Handle(readerArg), laneArg, timeout_nsArg, (*abi.UnitInfo)(infoArg))
	return
}

//export arrowdev_go_reader_read_binary
func arrowdev_go_reader_read_binary(readerArg uint64, offsetArg int64, nbytesArg int64, dataArg unsafe.Pointer, viewArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerReadBinary(abi.Handle(readerArg), offsetArg, nbytesArg, (*uintptr)(dataArg), (*abi.Handle)(viewArg))
	return
}

//export arrowdev_go_reader_copy_binary
func arrowdev_go_reader_copy_binary(readerArg uint64, offsetArg int64, nbytesArg int64, targetArg uintptr, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerCopyBinary(abi.Handle(readerArg), offsetArg, nbytesArg, targetArg)
	return
}

//export arrowdev_go_reader_end_unit
func arrowdev_go_reader_end_unit(readerArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerEndUnit(abi.Handle(readerArg))
	return
}

//export arrowdev_go_reader_discard
func arrowdev_go_reader_discard(readerArg uint64, laneArg int32, droppedArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerDiscard(abi.Handle(readerArg), laneArg, (*int64)(droppedArg))
	return
}

//export arrowdev_go_reader_reset
func arrowdev_go_reader_reset(readerArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerReset(abi.Handle(readerArg))
	return
}

//export arrowdev_go_reader_next_epoch
func arrowdev_go_reader_next_epoch(readerArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerNextEpoch(abi.Handle(readerArg))
	return
}

//export arrowdev_go_reader_descriptor
func arrowdev_go_reader_descriptor(readerArg uint64, descriptorArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerDescriptor(abi.Handle(readerArg), (*int32)(descriptorArg))
	return
}

//export arrowdev_go_reader_cancel
func arrowdev_go_reader_cancel(readerArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerCancel(abi.Handle(readerArg))
	return
}

//export arrowdev_go_reader_close
func arrowdev_go_reader_close(readerArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerClose(abi.Handle(readerArg))
	return
}

//export arrowdev_go_view_parts
func arrowdev_go_view_parts(viewArg uint64, partsArg uintptr, max_partsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = viewParts(abi.Handle(viewArg), partsArg, max_partsArg)
	return
}

//export arrowdev_go_view_array
func arrowdev_go_view_array(viewArg uint64, partArg int64, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = viewArray(abi.Handle(viewArg), partArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_view_transfer
func arrowdev_go_view_transfer(viewArg uint64, optionsArg unsafe.Pointer, timeout_nsArg int64, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = viewTransfer(abi.Handle(viewArg), (*abi.TransferOptions)(optionsArg), timeout_nsArg, (*abi.UnitInfo)(infoArg))
	return
}

//export arrowdev_go_view_close
func arrowdev_go_view_close(viewArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = viewClose(abi.Handle(viewArg))
	return
}

//export arrowdev_go_writer_send_message
func arrowdev_go_writer_send_message(writerArg uint64, messageArg unsafe.Pointer, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerSendMessage(abi.Handle(writerArg), (*abi.Message)(messageArg), timeout_nsArg)
	return
}

//export arrowdev_go_writer_lend
func arrowdev_go_writer_lend(writerArg uint64, nbytesArg int64, timeout_nsArg int64, dataArg unsafe.Pointer, viewArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = writerLend(abi.Handle(writerArg), nbytesArg, timeout_nsArg, (*uintptr)(dataArg), (*abi.Handle)(viewArg))
	return
}

//export arrowdev_go_tensor_stack
func arrowdev_go_tensor_stack(samplesArg uintptr, n_samplesArg int64, batchArg uintptr, sizeArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = tensorStack(samplesArg, n_samplesArg, batchArg, sizeArg)
	return
}

//export arrowdev_go_reader_receive_message
func arrowdev_go_reader_receive_message(readerArg uint64, laneArg int32, optionsArg unsafe.Pointer, targetArg unsafe.Pointer, timeout_nsArg int64, messageArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerReceiveMessage(abi.Handle(readerArg), laneArg, (*abi.ReceiveOptions)(optionsArg), (*abi.TransferOptions)(targetArg), timeout_nsArg, (*abi.Message)(messageArg))
	return
}

//export arrowdev_go_reader_receive_stream
func arrowdev_go_reader_receive_stream(readerArg uint64, laneArg int32, optionsArg unsafe.Pointer, timeout_nsArg int64, resultArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = readerReceiveStream(abi.Handle(readerArg), laneArg, (*abi.Options)(optionsArg), timeout_nsArg, (*abi.Handle)(resultArg))
	return
}

//export arrowdev_go_view_tensor
func arrowdev_go_view_tensor(viewArg uint64, partArg int64, optionsArg unsafe.Pointer, timeout_nsArg int64, tensorArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = viewTensor(abi.Handle(viewArg), partArg, (*abi.TensorOptions)(optionsArg), timeout_nsArg, (*uintptr)(tensorArg))
	return
}

//export arrowdev_go_view_release_part
func arrowdev_go_view_release_part(viewArg uint64, partArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = viewReleasePart(abi.Handle(viewArg), partArg)
	return
}

//export arrowdev_go_share_open
func arrowdev_go_share_open(token_or_nameArg uintptr, shareArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = shareOpen(token_or_nameArg, (*abi.Handle)(shareArg))
	return
}

//export arrowdev_go_share_wait
func arrowdev_go_share_wait(shareArg uint64, timeout_nsArg int64, must_buildArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = shareWait(abi.Handle(shareArg), timeout_nsArg, (*int32)(must_buildArg))
	return
}

//export arrowdev_go_share_append
func arrowdev_go_share_append(shareArg uint64, messageArg unsafe.Pointer, timeout_nsArg int64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = shareAppend(abi.Handle(shareArg), (*abi.Message)(messageArg), timeout_nsArg)
	return
}

//export arrowdev_go_share_finish
func arrowdev_go_share_finish(shareArg uint64, tagArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = shareFinish(abi.Handle(shareArg), tagArg)
	return
}

//export arrowdev_go_share_fail
func arrowdev_go_share_fail(shareArg uint64, messageArg uintptr, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = shareFail(abi.Handle(shareArg), messageArg)
	return
}

//export arrowdev_go_share_describe
func arrowdev_go_share_describe(shareArg uint64, infoArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = shareDescribe(abi.Handle(shareArg), (*abi.ShareInfo)(infoArg))
	return
}

//export arrowdev_go_share_get
func arrowdev_go_share_get(shareArg uint64, indexArg int64, messageArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = shareGet(abi.Handle(shareArg), indexArg, (*abi.Message)(messageArg))
	return
}

//export arrowdev_go_share_locate
func arrowdev_go_share_locate(dataArg uintptr, sizeArg int64, shareArg unsafe.Pointer, offsetArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = shareLocate(dataArg, sizeArg, (*abi.Handle)(shareArg), (*int64)(offsetArg))
	return
}

//export arrowdev_go_share_map
func arrowdev_go_share_map(shareArg uint64, offsetArg int64, sizeArg int64, dataArg unsafe.Pointer, viewArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = shareMap(abi.Handle(shareArg), offsetArg, sizeArg, (*uintptr)(dataArg), (*abi.Handle)(viewArg))
	return
}

//export arrowdev_go_share_close
func arrowdev_go_share_close(shareArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = shareClose(abi.Handle(shareArg))
	return
}

//export arrowdev_go_counter_read
func arrowdev_go_counter_read(counterArg int32, device_typeArg int32, device_idArg int64, valueArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = counterRead(counterArg, device_typeArg, device_idArg, (*int64)(valueArg))
	return
}

//export arrowdev_go_subscription_open
func arrowdev_go_subscription_open(callbackArg uintptr, releaseArg uintptr, contextArg uintptr, subscriptionArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = subscriptionOpen(callbackArg, releaseArg, contextArg, (*abi.Handle)(subscriptionArg))
	return
}

//export arrowdev_go_subscription_close
func arrowdev_go_subscription_close(subscriptionArg uint64, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = subscriptionClose(abi.Handle(subscriptionArg))
	return
}

//export arrowdev_go_notice_subscribe
func arrowdev_go_notice_subscribe(callbackArg uintptr, contextArg uintptr, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = noticeSubscribe(callbackArg, contextArg)
	return
}

//export arrowdev_go_trace_start
func arrowdev_go_trace_start(pathArg uintptr, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = traceStart(pathArg)
	return
}

//export arrowdev_go_trace_stop
func arrowdev_go_trace_stop(report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = traceStop()
	return
}

//export arrowdev_go_trace_mark
func arrowdev_go_trace_mark(nameArg uintptr, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = traceMark(nameArg)
	return
}

//export arrowdev_go_arena_report
func arrowdev_go_arena_report(arenaArg uint64, verdictArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = arenaReport(abi.Handle(arenaArg), (*abi.Report)(verdictArg))
	return
}

//export arrowdev_go_producer_check_array
func arrowdev_go_producer_check_array(schemaArg unsafe.Pointer, sourceArg unsafe.Pointer, timeout_nsArg int64, findingsArg uintptr, max_findingsArg int64, n_findingsArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = producerCheckArray((*abi.ArrowSchema)(schemaArg), (*abi.ArrowDeviceArray)(sourceArg), timeout_nsArg, findingsArg, max_findingsArg, (*int64)(n_findingsArg))
	return
}

//export arrowdev_go_producer_check_array_cpu
func arrowdev_go_producer_check_array_cpu(schemaArg unsafe.Pointer, sourceArg unsafe.Pointer, findingsArg uintptr, max_findingsArg int64, n_findingsArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = producerCheckArrayCPU((*abi.ArrowSchema)(schemaArg), (*abi.ArrowArray)(sourceArg), findingsArg, max_findingsArg, (*int64)(n_findingsArg))
	return
}

//export arrowdev_go_producer_check_stream
func arrowdev_go_producer_check_stream(sourceArg unsafe.Pointer, timeout_nsArg int64, findingsArg uintptr, max_findingsArg int64, n_findingsArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = producerCheckStream((*abi.ArrowDeviceArrayStream)(sourceArg), timeout_nsArg, findingsArg, max_findingsArg, (*int64)(n_findingsArg))
	return
}

//export arrowdev_go_producer_check_stream_cpu
func arrowdev_go_producer_check_stream_cpu(sourceArg unsafe.Pointer, timeout_nsArg int64, findingsArg uintptr, max_findingsArg int64, n_findingsArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = producerCheckStreamCPU((*abi.ArrowArrayStream)(sourceArg), timeout_nsArg, findingsArg, max_findingsArg, (*int64)(n_findingsArg))
	return
}

//export arrowdev_go_producer_check_async
func arrowdev_go_producer_check_async(startArg uintptr, contextArg uintptr, timeout_nsArg int64, findingsArg uintptr, max_findingsArg int64, n_findingsArg unsafe.Pointer, report unsafe.Pointer) (status int32) {
	var err error
	enter()
	defer leave(&err, &status, (*abi.ErrorReport)(report))
	err = producerCheckAsync(startArg, contextArg, timeout_nsArg, findingsArg, max_findingsArg, (*int64)(n_findingsArg))
	return
}
