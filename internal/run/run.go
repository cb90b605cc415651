// Package run is the one function behind every interface: observe, plan, apply.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/inventory"
	"berth/internal/plan"
	"berth/internal/spec"
)

// Options say how to run.
type Options struct {
	DryRun   bool
	Adopt    bool
	Confirm  func(context.Context, *plan.Plan) error // asked before the first write, if not nil
	Progress Progress
	Debug    bool
}

// Progress hears of the run while it goes on.
type Progress interface {
	apply.Watcher
	Planned(steps []*apply.Step)
	Note(text string)
}

// An Outcome is what a run did, and how it left the cloud. All of it may be missing after a failure.
type Outcome struct {
	Planned      []*apply.Step // the changes that were found to be needed
	Done, Undone []*apply.Step
	Attempted    bool // it began to write
	Warnings     []string
	Drift        []plan.Drift
	Snapshot     *cloud.Snapshot
	Cluster      *inventory.Cluster
}

type run struct {
	Options
	*Outcome
	want   *spec.Cluster
	client *cloud.Client
}

// Run makes the cloud match the input. Whatever can be known to fail does so before the first write.
func Run(ctx context.Context, want *spec.Cluster, options Options) (*Outcome, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, want.Timeout, fmt.Errorf("the timeout of %s has passed; run again to continue, or raise timeout", want.Timeout))
	defer cancel()
	r := &run{Options: options, Outcome: &Outcome{Warnings: slices.Clone(want.Warnings)}, want: want}
	return r.Outcome, r.run(ctx)
}

func (r *run) run(ctx context.Context) (err error) {
	file := inventory.File{Path: spec.ExpandHome(r.want.InventoryFile), Cluster: r.want.Name}
	if file.Path != "" {
		if err := file.Check(); err != nil {
			return err
		}
	}
	var debug func(string)
	if r.Debug {
		debug = r.Progress.Note
	}
	if r.client, err = cloud.Connect(ctx, r.want, debug); err != nil {
		return err
	}
	if r.want.InventoryOnly {
		r.Snapshot, err = r.client.Observe(ctx, r.want)
	} else {
		err = r.converge(ctx)
	}
	if err != nil {
		return err
	}
	r.Cluster, err = inventory.Describe(r.want, r.Snapshot)
	switch {
	case err != nil && len(r.Planned) > 0 && r.DryRun: // the plan puts it right
		r.Cluster = nil
		return nil
	case err != nil:
		r.Cluster = nil
		return err
	case r.want.InventoryOnly && len(r.Snapshot.Servers) == 0:
		return fmt.Errorf("the project has no servers of the cluster %q; check the cluster's name, the project and the region", r.want.Name)
	case file.Path == "" || r.DryRun:
		return nil
	case r.want.Absent:
		return file.Remove()
	}
	return file.Write(r.Cluster.Inventory)
}

func (r *run) converge(ctx context.Context) error {
	p, err := r.look(ctx)
	for err == nil && r.Snapshot.Locked && !r.DryRun { // what we saw may be half way through another run's work
		if err = r.client.AwaitUnlocked(ctx, r.waitingFor); err == nil {
			p, err = r.look(ctx)
		}
	}
	if err != nil {
		return err
	}
	quotas := r.client.Quotas(ctx, r.Snapshot, p.Needs)
	if err := r.accept(p, quotas); err != nil {
		return err
	}
	if r.Planned = p.Changes(); r.DryRun || len(p.Steps) == 0 {
		return nil
	}
	if len(r.Planned) == 0 { // there is only something to wait for, which needs no lock
		if err := r.apply(ctx, p); err != nil {
			return err
		}
		return r.converge(ctx)
	}
	if r.Confirm != nil {
		if err := r.Confirm(ctx, p); err != nil {
			return err
		}
	}
	return r.locked(ctx, p, quotas)
}

// accept keeps a plan's warnings, and returns its problems.
func (r *run) accept(p *plan.Plan, quotas map[string]cloud.Quota) error {
	r.warn(p.Warnings...)
	r.Drift = p.Drift
	return p.Check(quotas)
}

func (r *run) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

func (r *run) waitingFor(holder string) {
	r.Progress.Note("waiting for " + holder + ", which holds the cluster's lock")
}

// locked takes the lock, and then plans and applies until nothing is left. The look after a round is the proof that it
// worked, and finds any twin that a repeated request made.
func (r *run) locked(ctx context.Context, shown *plan.Plan, quotas map[string]cloud.Quota) error {
	lock, err := r.lock(ctx, shown, quotas)
	if errors.Is(err, cloud.ErrNoLock) {
		r.warn(fmt.Sprintf("going on without the lock, so start no other run on this cluster: %v", err))
	} else if err != nil {
		return err
	} else {
		ctx = lock.Context
		defer func() {
			if err := lock.Release(); err != nil {
				r.warn(fmt.Sprintf("the lock could not be removed; the next run clears it: %v", err))
			}
		}()
	}
	const rounds = 3
	for round := 0; ; round++ {
		p, err := r.look(ctx)
		if err == nil {
			err = r.accept(p, nil)
		}
		if err == nil && r.Confirm != nil && round == 0 {
			err = agreed(p, shown)
		}
		if err != nil || len(p.Steps) == 0 {
			return err
		}
		if round == rounds {
			r.Undone = p.Steps
			return errors.New("the cloud does not keep what Berth sets; something else may be managing the cluster")
		}
		if err := r.apply(ctx, p); err != nil {
			return err
		}
	}
}

func (r *run) lock(ctx context.Context, p *plan.Plan, quotas map[string]cloud.Quota) (*cloud.Lock, error) {
	for name, cost := range cloud.LockCost {
		if quota, known := quotas[name]; known && p.Needs[name] > 0 && !quota.Fits(p.Needs[name]+cost) {
			return nil, fmt.Errorf("%w: the quota of %s leaves no room for it", cloud.ErrNoLock, name)
		}
	}
	machine, _ := os.Hostname()
	return r.client.Lock(ctx, fmt.Sprintf("%s@%s (process %d)", cmp.Or(os.Getenv("USER"), "someone"), machine, os.Getpid()), r.waitingFor)
}

// agreed refuses a change that the user has not seen.
func agreed(p, shown *plan.Plan) error {
	seen := map[string]bool{}
	for _, step := range shown.Steps {
		seen[step.String()] = true
	}
	for _, step := range p.Changes() {
		if !seen[step.String()] {
			return fmt.Errorf("the cloud has changed since the plan was shown, and would now need to %s; run again", step)
		}
	}
	return nil
}

func (r *run) apply(ctx context.Context, p *plan.Plan) error {
	r.Attempted = r.Attempted || len(p.Changes()) > 0
	r.Progress.Planned(p.Steps)
	done, undone, err := apply.Run(ctx, p.Steps, r.Progress)
	r.Done, r.Undone = append(r.Done, plan.Writes(done)...), undone
	return err
}
