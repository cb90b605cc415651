package apply

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/hashicorp/go-multierror"
)

// A journal keeps the order of events.
type journal struct {
	mutex  sync.Mutex
	events []event
}

type event struct {
	step    *Step
	started bool
}

func (j *journal) Started(s *Step)           { j.note(event{s, true}) }
func (j *journal) Finished(s *Step, _ error) { j.note(event{s, false}) }

func (j *journal) note(e event) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.events = append(j.events, e)
}

func TestAFailureSkipsExactlyTheStepsThatNeedIt(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var steps, wantDone []*Step
		wantFailures := 0
		for i := range 12 {
			fails := random.IntN(6) == 0
			step := &Step{Subject: strconv.Itoa(i), Needs: []*Step{nil}, Do: func(context.Context) error {
				return map[bool]error{true: errors.New("refused")}[fails]
			}}
			runs := true
			for _, earlier := range steps {
				switch random.IntN(6) {
				case 0:
					step.Needs, runs = append(step.Needs, earlier), runs && slices.Contains(wantDone, earlier)
				case 1:
					step.After = append(step.After, earlier)
				}
			}
			if steps = append(steps, step); runs && fails {
				wantFailures++
			} else if runs {
				wantDone = append(wantDone, step)
			}
		}

		j := &journal{}
		done, undone, err := Run(t.Context(), steps, j)
		failures, _ := errors.AsType[*multierror.Error](err)
		if !slices.Equal(done, wantDone) || len(done)+len(undone) != len(steps) || len(failures.WrappedErrors()) != wantFailures {
			t.Fatalf("seed %d: did %v with %v, want %v and %d failures", seed, done, err, wantDone, wantFailures)
		}
		for at, e := range j.events {
			for _, earlier := range slices.Concat(e.step.Needs, e.step.After) {
				if e.started && slices.Index(j.events, event{earlier, false}) > at {
					t.Fatalf("seed %d: %s started before %s ended", seed, e.step, earlier)
				}
			}
		}
	}
}

func TestAnInterruptIsReportedOnceAndStartsNothingMore(t *testing.T) {
	interrupted := errors.New("interrupted")
	ctx, interrupt := context.WithCancelCause(t.Context())
	first := &Step{Do: func(ctx context.Context) error {
		interrupt(interrupted)
		return context.Cause(ctx)
	}}
	second := &Step{After: []*Step{first}, Do: func(context.Context) error { return errors.New("it ran") }}
	done, _, err := Run(ctx, []*Step{first, second}, &journal{})
	failures, _ := errors.AsType[*multierror.Error](err)
	if len(done) > 0 || !slices.Equal(failures.WrappedErrors(), []error{interrupted}) {
		t.Errorf("did %v, with %v", done, err)
	}
}
