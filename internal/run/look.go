package run

import (
	"context"

	"berth/internal/plan"
)

// look observes and plans.
func (r *run) look(ctx context.Context) (p *plan.Plan, err error) {
	if r.Snapshot, err = r.client.Observe(ctx, r.want); err != nil {
		return nil, err
	}
	if r.Adopt {
		return r.planAdoption(ctx)
	}
	for {
		p = plan.Make(r.want, r.Snapshot, r.client)
		if !r.Snapshot.Incomplete() {
			return p, nil
		}
		if err := r.client.Complete(ctx, r.Snapshot); err != nil {
			return nil, err
		}
	}
}

func (r *run) planAdoption(ctx context.Context) (*plan.Plan, error) {
	survey, err := r.client.Survey(ctx, r.Snapshot)
	if err != nil {
		return nil, err
	}
	return plan.Adoption(r.want.Name, survey, r.client), nil
}
