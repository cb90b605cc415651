package plan

import (
	"context"
	"slices"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// planKeypair acts only when a server is to be created, and in a destroy. A keypair is its user's alone, and a
// colleague's run with nothing else to do must change nothing.
func (p *planner) planKeypair() (keypair *future[cloud.Keypair]) {
	building := slices.ContainsFunc(p.hosts, func(h *host) bool { return h.have.Server == nil })
	if !building && !p.want.Absent {
		return nil
	}
	key := p.want.Keys.First()
	for _, have := range slice.Filter(p.now.Keypairs(), func(k cloud.Keypair) bool { return k.Ours }) {
		if building && have.Fingerprint == key.Fingerprint {
			keypair = existing(have)
		} else {
			p.add(apply.Delete, "keypair "+have.Fingerprint, "", with(p.cloud.DeleteKeypair, have))
		}
	}
	if !building {
		return nil
	}
	p.checkKeys()
	if keypair != nil {
		return keypair
	}
	return create(p, "keypair "+key.Fingerprint, "", func(ctx context.Context) (cloud.Keypair, error) { return p.cloud.CreateKeypair(ctx, key) })
}

// checkKeys keeps new servers from getting only keys that do not open the old ones. Kubespray must log in to all.
func (p *planner) checkKeys() {
	keys := p.want.Keys
	if keys.Problem != nil {
		p.refuse("%w", keys.Problem)
		return
	}
	var closed []string
	for _, h := range p.hosts {
		if h.have.Server != nil && !p.opens(keys, *h.have.Server) {
			closed = append(closed, h.Name)
		}
	}
	switch {
	case len(closed) == 0:
	case keys.Team: // that is how a key is retired
		p.warn("%s got none of these SSH keys from Berth; if you have not put one there yourself, add theirs to ssh_public_keys", some(closed))
	default:
		p.refuse("new servers would get only keys that %s did not, so no key would open every host; list the team's public keys, "+
			"with the one that built the cluster, in ssh_public_keys", some(closed))
	}
}

func (p *planner) opens(keys spec.Keys, server cloud.Server) bool {
	built := server.Keys()
	if adopted := slice.Find(p.now.Keypairs(), func(k cloud.Keypair) bool { return k.Name == server.KeyName }); adopted != nil {
		built = append(built, adopted.Fingerprint)
	}
	if len(built) == 0 { // another user's keypair cannot be read
		return keys.Named || keys.Team
	}
	return slices.ContainsFunc(keys.All, func(key spec.PublicKey) bool { return slices.Contains(built, key.Fingerprint) })
}
