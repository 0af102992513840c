package backends

import "slices"

// Backend finds the devices of one driver.
type Backend struct {
	// Name is the build tag, and the prefix of its devices' names.
	Name string
	// Discover loads the driver and lists its devices. It is called at most
	// once. With no device it returns an error that says why.
	Discover func() ([]Device, error)
}

var registered []Backend

// Register adds a backend. A backend's package calls it from init, behind
// its build tag, and loads nothing until Discover.
func Register(backend Backend) { registered = append(registered, backend) }

// Lookup returns the named backend, if it was built in.
func Lookup(name string) (Backend, bool) {
	at := slices.IndexFunc(registered, func(b Backend) bool { return b.Name == name })
	if at < 0 {
		return Backend{}, false
	}
	return registered[at], true
}
