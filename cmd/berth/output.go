package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"time"

	"berth/internal/report"
)

// A write to a pipe that nobody reads never returns, whatever signal or timeout comes. So all output is queued.
var stdout, stderr = openOutlets()

// outputDeadline is when the run's timeout passes. It is zero until the input has been read.
var outputDeadline time.Time

func limitOutput(timeout time.Duration) { outputDeadline = time.Now().Add(timeout) }

const (
	forever time.Duration = math.MaxInt64
	grace                 = 3 * time.Second
)

// deliverOutput waits for the readers at the program's end, and tells whether stdout got everything. The result is
// worth waiting for until a signal or the timeout, and the progress only while somebody is reading it.
func deliverOutput(ctx context.Context) (delivered bool) {
	if !outputDeadline.IsZero() {
		var cancel func()
		ctx, cancel = context.WithDeadline(ctx, outputDeadline)
		defer cancel()
	}
	// A run that was stopped still has to say how far it got.
	lingering, giveUp := context.WithCancelCause(context.Background())
	defer giveUp(nil)
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, func() { giveUp(errUnread) }) })

	err := stdout.flush(lingering, forever)
	if err != nil {
		fmt.Fprint(stderr, report.Error("writing the result: "+err.Error(), coloured(os.Stderr)))
	}
	_ = stderr.flush(lingering, grace) // there is nowhere left to report it
	return err == nil
}

var errUnread = errors.New("nobody reads it")

// An outlet is a writer that never blocks.
type outlet struct {
	file    *os.File
	queued  chan struct{} // there is something new to write
	written chan struct{} // the reader has taken some

	mutex   sync.Mutex
	pending []byte
	failure error
}

// openOutlets gives stdout and stderr one queue if they are one terminal or pipe, so that their lines stay in order.
func openOutlets() (out, err *outlet) {
	out = newOutlet(os.Stdout)
	outInfo, _ := os.Stdout.Stat()
	errInfo, _ := os.Stderr.Stat()
	if os.SameFile(outInfo, errInfo) {
		return out, out
	}
	return out, newOutlet(os.Stderr)
}

func newOutlet(file *os.File) *outlet {
	o := &outlet{file: file, queued: make(chan struct{}, 1), written: make(chan struct{}, 1)}
	go o.pump()
	return o
}

// Write only queues the text. A failure to write it comes from flush.
func (o *outlet) Write(text []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.pending = append(o.pending, text...)
	notify(o.queued)
	return len(text), nil
}

func (o *outlet) pump() {
	for range o.queued {
		for o.writeSome() {
			notify(o.written)
		}
	}
}

// writeSome writes a piece that is small enough for a slow reader to be told from none. It returns false if all is written.
func (o *outlet) writeSome() bool {
	pending, _ := o.state()
	if len(pending) == 0 {
		return false
	}
	piece := pending[:min(len(pending), 4096)]
	_, err := o.file.Write(piece)

	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.pending = o.pending[len(piece):]
	if err != nil {
		o.failure = err
	}
	return true
}

func (o *outlet) state() (pending []byte, failure error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.pending, o.failure
}

// flush waits until all is written, or until the reader has taken nothing for as long as the patience lasts.
func (o *outlet) flush(ctx context.Context, patience time.Duration) error {
	for {
		pending, failure := o.state()
		if len(pending) == 0 {
			return failure
		}
		select {
		case <-o.written:
		case <-time.After(patience):
			return errUnread
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// notify never waits: one message in the channel stands for any number.
func notify(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
