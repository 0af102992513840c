package main

import "arrowdev/abi"

var errNoIPC = abi.Errorf(abi.StatusUnsupported, "Arrow IPC is not in this build")

func ipcOpen(uintptr, *abi.Handle) error { return errNoIPC }

func ipcOpenDescriptor(int32, *abi.Handle) error { return errNoIPC }

func ipcWrite(abi.Handle, uintptr, *abi.IPCOptions, int64) error { return errNoIPC }

func ipcWriteDescriptor(abi.Handle, int32, *abi.IPCOptions, int64) error { return errNoIPC }
