package main

import (
	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/interop/cdata"
)

func layoutCreate(schema *abi.ArrowSchema, out *abi.Handle) error {
	l, err := layout.FromSchema(schema)
	if err == nil {
		*out, err = layouts.Add(l)
	}
	return err
}

func layoutExport(id abi.Handle, schema *abi.ArrowSchema) error {
	return with(layouts, id, func(l *layout.Layout) error { return cdata.ExportSchema(l, schema) })
}

func layoutCheck(id abi.Handle, source *abi.ArrowArray) error {
	return with(layouts, id, func(l *layout.Layout) error { return l.Check(source) })
}

func layoutClose(id abi.Handle) error {
	_, err := layouts.Remove(id)
	return err
}
