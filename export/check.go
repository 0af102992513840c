package main

import (
	"math"

	"arrowdev/abi"
	"arrowdev/internal/host/address"
	"arrowdev/internal/producercheck"
)

func listFindings(findings uintptr, maxFindings int64, n *int64, run func() ([]producercheck.Finding, error)) error {
	out, err := list[abi.Finding]("findings", findings, maxFindings, math.MaxInt32)
	if err != nil {
		return err
	}
	found, err := run()
	*n = int64(len(found))
	for i, f := range found[:min(len(found), len(out))] {
		out[i] = abi.Finding{Rule: int32(f.Rule), Level: int32(f.Level), Batch: f.Batch}
		address.SetString(out[i].Field[:], f.Field)
		address.SetString(out[i].Message[:], f.Message)
	}
	return err
}

func producerCheckArray(schema *abi.ArrowSchema, source *abi.ArrowDeviceArray, timeoutNS int64, findings uintptr, maxFindings int64, n *int64) error {
	return listFindings(findings, maxFindings, n, func() ([]producercheck.Finding, error) { return producercheck.Array(schema, source, within(timeoutNS)) })
}

func producerCheckArrayCPU(schema *abi.ArrowSchema, source *abi.ArrowArray, findings uintptr, maxFindings int64, n *int64) error {
	return listFindings(findings, maxFindings, n, func() ([]producercheck.Finding, error) { return producercheck.PlainArray(schema, source) })
}

func producerCheckStream(source *abi.ArrowDeviceArrayStream, timeoutNS int64, findings uintptr, maxFindings int64, n *int64) error {
	return listFindings(findings, maxFindings, n, func() ([]producercheck.Finding, error) { return producercheck.Stream(source, within(timeoutNS)) })
}

func producerCheckStreamCPU(source *abi.ArrowArrayStream, timeoutNS int64, findings uintptr, maxFindings int64, n *int64) error {
	return listFindings(findings, maxFindings, n, func() ([]producercheck.Finding, error) { return producercheck.PlainStream(source, within(timeoutNS)) })
}

func producerCheckAsync(start, context uintptr, timeoutNS int64, findings uintptr, maxFindings int64, n *int64) error {
	if start == 0 {
		return invalid("start is NULL")
	}
	return listFindings(findings, maxFindings, n, func() ([]producercheck.Finding, error) { return producercheck.Async(start, context, within(timeoutNS)) })
}
