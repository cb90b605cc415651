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
	if !r.Adopt {
		return plan.Make(r.want, r.Snapshot, r.client), nil
	}
	survey, err := r.client.Survey(ctx)
	if err != nil {
		return nil, err
	}
	return plan.Adoption(r.want.Name, survey, r.client), nil
}
