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
	DryRun        bool
	Adopt         bool
	ExpectCluster bool                                  // say so if it does not exist, though the input could build it
	InputPath     string                                // the file or folder that the input was read from, if any
	Confirm       func(context.Context, *Outcome) error // asked about Planned before the first write, if not nil
	Progress      Progress
	Debug         bool
}

// Progress hears of the run while it goes on.
type Progress interface {
	apply.Watcher
	Planned(steps []*apply.Step)
	Note(text string)
}

// An Outcome is what a run did, and how it left the cloud. All of it may be missing after a failure.
type Outcome struct {
	Name       string        // the cluster's
	Scope      *cloud.Scope  // nil until the login has succeeded
	Missing    string        // says that the cluster does not exist, if it was expected to
	Planned    []*apply.Step // the changes that were found to be needed
	Done       []*apply.Step
	Unfinished []*apply.Step // begun, so the cloud may have done some or all of them
	Undone     []*apply.Step
	Attempted  bool // it began to write
	Warnings   []string
	Drift      []plan.Drift
	Snapshot   *cloud.Snapshot
	Cluster    *inventory.Cluster
}

type run struct {
	Options
	*Outcome
	want        *spec.Cluster
	client      *cloud.Client
	output      *inventory.File  // the inventory to write, if any
	inventories []inventory.File // those that the login has yet to be checked against
	consent     *consent         // nil if nobody is asked
}

// Run makes the cloud match the input. Whatever can be known to fail does so before the first write.
func Run(ctx context.Context, want *spec.Cluster, options Options) (*Outcome, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, want.Timeout, fmt.Errorf("the timeout of %s has passed; run again to continue, or raise timeout (in group_vars, openstack_timeout)", want.Timeout))
	defer cancel()
	r := &run{Options: options, Outcome: &Outcome{Name: want.Name, Warnings: slices.Clone(want.Warnings)}, want: want}
	return r.Outcome, r.run(ctx)
}

func (r *run) run(ctx context.Context) error {
	if err := r.findInventories(); err != nil {
		return err
	}
	if err := r.connect(ctx); err != nil {
		return err
	}
	act := r.converge
	if r.want.InventoryOnly {
		act = r.observe
	}
	err := act(ctx)
	nothingToDestroy := err == nil && r.want.Absent && len(r.Planned) == 0
	noServers := r.Snapshot != nil && len(r.Snapshot.Servers) == 0
	if noServers && (nothingToDestroy || r.ExpectCluster) {
		r.Missing = r.describeMissing(ctx)
	}
	if err != nil {
		return err
	}
	cluster, err := inventory.Describe(r.want, r.Snapshot)
	if err != nil && r.DryRun && len(r.Planned) > 0 { // the plan puts it right
		return nil
	}
	if errors.Is(err, inventory.ErrNeedsInput) {
		r.Cluster = cluster
	}
	if err != nil {
		return err
	}
	r.Cluster = cluster
	return r.updateInventory()
}

func (r *run) connect(ctx context.Context) (err error) {
	var debug func(string)
	if r.Debug {
		debug = r.Progress.Note
	}
	r.client, err = cloud.Connect(ctx, r.want, debug)
	if r.client != nil { // also if the login succeeded and the catalog lacks a service
		r.Scope = new(r.client.Scope())
	}
	if err != nil {
		return err
	}
	return r.checkLogin()
}

// observe is all that a run does for an inventory.
func (r *run) observe(ctx context.Context) (err error) {
	r.Snapshot, err = r.client.Observe(ctx, r.want)
	if err != nil {
		return err
	}
	if len(r.Snapshot.Servers) == 0 {
		unbuilt := fmt.Sprintf("the cluster %s has no servers; it is half built or half destroyed", r.want.Name)
		return errors.New(cmp.Or(r.describeMissing(ctx), unbuilt))
	}
	return r.checkHosts()
}

func (r *run) converge(ctx context.Context) error {
	p, err := r.look(ctx)
	if err == nil {
		err = r.checkHosts()
	}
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
	r.Planned = p.Changes()
	if err := r.checkWritable(); err != nil {
		return err
	}
	if r.DryRun || len(p.Steps) == 0 {
		return nil
	}
	if len(r.Planned) == 0 { // there is only something to wait for, which needs no lock
		if err := r.apply(ctx, p); err != nil {
			return err
		}
		return r.converge(ctx)
	}
	if r.Confirm != nil {
		if err := r.Confirm(ctx, r.Outcome); err != nil {
			return err
		}
		r.consent = &consent{shown: r.Planned}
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
func (r *run) locked(ctx context.Context, first *plan.Plan, quotas map[string]cloud.Quota) error {
	lock, err := r.lock(ctx, first, quotas)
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
		if err == nil && r.consent != nil {
			err = r.consent.check(p.Changes(), r.Snapshot, r.Done)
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

func (r *run) apply(ctx context.Context, p *plan.Plan) error {
	r.Attempted = r.Attempted || len(p.Changes()) > 0
	r.Progress.Planned(p.Steps)
	ended, err := apply.Run(ctx, p.Steps, r.Progress)
	r.Done = append(r.Done, plan.Writes(ended.Done)...)
	r.Unfinished = ended.Unfinished
	r.Undone = ended.Skipped
	return err
}
