//go:build !linux

package main

import (
	"errors"
	"os"
)

// peekAtPipe needs tee(2), which only Linux has.
func peekAtPipe(*os.File, int) ([]byte, error) { return nil, errors.ErrUnsupported }
