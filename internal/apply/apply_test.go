package apply

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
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
		var steps []*Step
		var want Result
		for i := range 12 {
			fails := random.IntN(6) == 0
			step := &Step{Subject: strconv.Itoa(i), Needs: []*Step{nil}, Do: func(context.Context) error {
				return map[bool]error{true: errors.New("refused")}[fails]
			}}
			runs := true
			for _, earlier := range steps {
				switch random.IntN(6) {
				case 0:
					step.Needs, runs = append(step.Needs, earlier), runs && slices.Contains(want.Done, earlier)
				case 1:
					step.After = append(step.After, earlier)
				}
			}
			steps = append(steps, step)
			switch {
			case !runs:
				want.Skipped = append(want.Skipped, step)
			case fails:
				want.Unfinished = append(want.Unfinished, step)
			default:
				want.Done = append(want.Done, step)
			}
		}

		j := &journal{}
		have, err := Run(t.Context(), steps, j)
		failures, _ := errors.AsType[*multierror.Error](err)
		if !reflect.DeepEqual(have, want) || len(failures.WrappedErrors()) != len(want.Unfinished) {
			t.Fatalf("seed %d: have %v with %v, want %v", seed, have, err, want)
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
	have, err := Run(ctx, []*Step{first, second}, &journal{})
	failures, _ := errors.AsType[*multierror.Error](err)
	want := Result{Unfinished: []*Step{first}, Skipped: []*Step{second}}
	if !reflect.DeepEqual(have, want) || !slices.Equal(failures.WrappedErrors(), []error{interrupted}) {
		t.Errorf("have %v, with %v", have, err)
	}
}
