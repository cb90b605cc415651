package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"berth/internal/report"

	"golang.org/x/term"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func capable(file *os.File) bool { return isTerminal(file) && os.Getenv("TERM") != "dumb" }

func coloured(file *os.File) bool { return capable(file) && os.Getenv("NO_COLOR") == "" }

func progress() *report.Progress {
	p := &report.Progress{Out: stderr, Coloured: coloured(os.Stderr)}
	if capable(os.Stderr) {
		p.Width = func() int {
			if width, _, _ := term.GetSize(int(os.Stderr.Fd())); width > 0 {
				return width
			}
			return 80
		}
	}
	return p
}

// ask returns an error unless the user answers yes.
func ask(ctx context.Context, question string) error {
	if !isTerminal(os.Stdin) {
		return errors.New("there is no terminal to ask on; pass --yes to go ahead")
	}
	fmt.Fprintf(stderr, "\n%s [yes/no] ", question)
	if err := stderr.flush(ctx, forever); err != nil {
		return fmt.Errorf("showing the plan: %w", err)
	}
	answer, _ := interruptibly(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !slices.Contains([]string{"yes", "y"}, strings.ToLower(strings.TrimSpace(answer))) {
		return errors.New("the answer was not yes")
	}
	return nil
}

// interruptibly lets Ctrl-C end a read of stdin, or of a file that may be a pipe.
func interruptibly[T any](ctx context.Context, read func() (T, error)) (none T, err error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
