// Package channel sends and receives messages, streams and their endings over
// an arena, for every language. It joins the wire format to arrays and devices.
package channel
