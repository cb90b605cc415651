// Package apply runs a graph of steps. It knows nothing of OpenStack, and has no rollback: recovery is another run.
package apply

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/go-multierror"
)

// A Verb is what a step does to its subject.
type Verb string

// The verbs. Only Wait changes nothing.
const (
	Create Verb = "create"
	Update Verb = "update"
	Delete Verb = "delete"
	Wait   Verb = "wait for"
)

// A Step is one operation.
type Step struct {
	Verb    Verb
	Subject string  // such as "server prod-k8s-master-1"
	Detail  string  // the difference that it makes
	Needs   []*Step // must have succeeded first; nil entries stand for things that exist already
	After   []*Step // must have ended first, however they ended
	Do      func(context.Context) error
}

func (s *Step) String() string { return string(s.Verb) + " " + s.Subject }

// A Watcher hears of each step that runs, from many goroutines.
type Watcher interface {
	Started(*Step)
	Finished(*Step, error)
}

// A Result sorts steps by how far they got. Each list is in the order given.
type Result struct {
	Done       []*Step
	Unfinished []*Step // failed or were interrupted, perhaps after they had changed something
	Skipped    []*Step // never started
}

// Run starts each step as soon as it may. A failure skips only the steps that need it.
func Run(ctx context.Context, steps []*Step, watcher Watcher) (Result, error) {
	type state struct {
		ended     chan struct{}
		succeeded bool
		err       error
	}
	states := map[*Step]*state{}
	for _, step := range steps {
		states[step] = &state{ended: make(chan struct{})}
	}
	var running sync.WaitGroup
	for step, own := range states {
		running.Go(func() {
			defer close(own.ended)
			for i, earlier := range slices.Concat(step.Needs, step.After) {
				if earlier != nil {
					if <-states[earlier].ended; i < len(step.Needs) && !states[earlier].succeeded {
						return
					}
				}
			}
			if ctx.Err() == nil {
				watcher.Started(step)
				own.err = step.Do(ctx)
				own.succeeded = own.err == nil
				watcher.Finished(step, own.err)
			}
		})
	}
	running.Wait()

	var result Result
	var failures *multierror.Error
	stopped := context.Cause(ctx)
	for _, step := range steps {
		err := states[step].err
		switch {
		case states[step].succeeded:
			result.Done = append(result.Done, step)
		case err != nil:
			result.Unfinished = append(result.Unfinished, step)
		default:
			result.Skipped = append(result.Skipped, step)
		}
		if err != nil && err != stopped { //nolint:errorlint // a wrapped cause says more, and is kept
			failures = multierror.Append(failures, fmt.Errorf("%s: %w", step, err))
		}
	}
	if len(result.Done) < len(steps) {
		failures = multierror.Append(failures, stopped)
	}
	return result, failures.ErrorOrNil()
}
