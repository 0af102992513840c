module arrowdev

go 1.26.8

require (
	github.com/apache/arrow-go/v18 v18.9.0 // indirect
	github.com/google/go-cmp v0.7.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	pgregory.net/rapid v1.3.0 // indirect
)
