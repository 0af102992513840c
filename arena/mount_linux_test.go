package arena

import "golang.org/x/sys/unix"

func mountSmall(directory string) error { return unix.Mount("tmpfs", directory, "tmpfs", 0, "size=8m") }
