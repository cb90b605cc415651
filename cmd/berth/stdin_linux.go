package main

import (
	"io"
	"os"
	"syscall"
)

// peekAtPipe waits for data in a pipe, and returns a copy of its start. It fails for what is not a pipe.
func peekAtPipe(pipe *os.File, size int) ([]byte, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	defer writer.Close()
	copied, err := syscall.Tee(int(pipe.Fd()), int(writer.Fd()), size, 0)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, int64(copied))) //nolint:unconvert // its type differs between architectures
}
