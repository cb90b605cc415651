package plan

import (
	"context"
	"slices"

	"berth/internal/apply"
	"berth/internal/cloud"
)

// planKeypair acts only when a server is to be created. A keypair is its user's alone, and a colleague's run with
// nothing else to do must change nothing.
func (p *planner) planKeypair() (keypair *future[cloud.Keypair]) {
	key := p.want.Keys.First()
	building := slices.ContainsFunc(p.hosts, func(h *host) bool { return h.have.Server == nil })
	for _, have := range p.now.Keypairs {
		if building && have.Fingerprint == key.Fingerprint {
			keypair = existing(have)
		} else {
			p.add(apply.Delete, "keypair "+have.Fingerprint, "", with(p.cloud.DeleteKeypair, have))
		}
	}
	if !building || keypair != nil {
		return keypair
	}
	if problem := p.want.Keys.Problem; problem != nil {
		p.refuse("%w", problem)
	}
	return create(p, "keypair "+key.Fingerprint, "", func(ctx context.Context) (cloud.Keypair, error) { return p.cloud.CreateKeypair(ctx, key) })
}
