package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"time"
)

// stdinHoldsJSON tells whether the module's arguments are waiting on stdin. It takes nothing away, because stdin may as
// well be the rest of the script that runs us.
func stdinHoldsJSON(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second/2) // a pipe may stay open and silent
	defer cancel()
	text, _ := interruptibly(ctx, peekAtStdin)
	rest, opens := bytes.CutPrefix(bytes.TrimLeft(text, "\ufeff \t\r\n"), []byte("{"))
	return opens && bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"`))
}

func peekAtStdin() ([]byte, error) {
	const size = 256
	position, err := os.Stdin.Seek(0, io.SeekCurrent)
	if err != nil {
		return peekAtPipe(os.Stdin, size)
	}
	return io.ReadAll(io.NewSectionReader(os.Stdin, position, size))
}
