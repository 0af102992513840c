package abi

import (
	"errors"
	"fmt"
)

// NoLane is the Lane of an error that is about no writer in particular.
const NoLane = -1

// Error is a failure as a C caller sees it.
type Error struct {
	Status Status
	// Reason says why a copy was needed or a device was passed over.
	Reason Reason
	// Lane names the writer that the error is about, or is NoLane.
	Lane    int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an error whose message should say what was wrong, where, and
// what to do about it.
func Errorf(status Status, format string, args ...any) *Error {
	return &Error{Status: status, Lane: NoLane, Message: fmt.Sprintf(format, args...)}
}

// InLane returns a copy of e that names a writer.
func (e *Error) InLane(lane int) *Error {
	named := *e
	named.Lane = lane
	return &named
}

// Because returns a copy of e that carries a fallback reason.
func (e *Error) Because(reason Reason) *Error {
	explained := *e
	explained.Reason = reason
	return &explained
}

// AsError returns the Error in err's chain under err's whole message. An
// error from elsewhere becomes StatusInternal. The result must not be changed.
func AsError(err error) *Error {
	// A poll that finds nothing comes through here several times, so this takes no reflection and no memory.
	if plain, ok := err.(*Error); ok { //nolint:errorlint // A wrapped one is found below.
		return plain
	}
	var known *Error
	if !errors.As(err, &known) {
		return Errorf(StatusInternal, "%v", err)
	}
	whole := *known
	whole.Message = err.Error()
	return &whole
}

// StatusOf returns StatusOK for nil, and otherwise the status of AsError(err).
func StatusOf(err error) Status {
	if err == nil {
		return StatusOK
	}
	return AsError(err).Status
}
