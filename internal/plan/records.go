package plan

import (
	"cmp"
	"slices"

	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// planRecords works out what is stored with each server. A host keeps its place, and new ones go last: a blank first
// master would make kubespray start a new cluster.
func (p *planner) planRecords() {
	lastPlace, lastMember := 0, 0
	for _, m := range slices.Concat(p.departing, slice.Map(p.hosts, func(h *host) *cloud.Machine { return h.have })) {
		lastPlace, lastMember = max(lastPlace, m.Record.Order), max(lastMember, m.Record.Etcd)
		if m.Identity != nil { // etcd may still know a lost member's name
			lastPlace, lastMember = max(lastPlace, m.Identity.Order), max(lastMember, m.Identity.Etcd)
		}
	}
	outsider := p.keptOutOfEtcd()
	for _, h := range p.hosts {
		r := h.have.Record
		r.Host, r.Groups, r.AddressPairs = h.Name, h.Groups, p.addressPairs(h)
		r.SSHUser, r.AccessIP, r.CloudController = p.sshUser(h), p.want.UseAccessIP, p.want.CloudController && h.In(spec.ControlPlane)
		if h.have.Server == nil {
			r.KeepsEndpoint = p.now.KeepsEndpoint()
		} else if identity := h.have.Identity; identity != nil && identity.ServerID == h.have.Server.ID { // its metadata may have been edited
			r.Order, r.Etcd = cmp.Or(r.Order, identity.Order), cmp.Or(r.Etcd, identity.Etcd)
		}
		if r.Order == 0 {
			lastPlace++
			r.Order = lastPlace
		}
		switch {
		case h == outsider:
			r.Groups = slice.Filter(r.Groups, func(group string) bool { return group != spec.Etcd })
		case h.In(spec.Etcd) && r.Etcd == 0:
			lastMember++
			r.Etcd = lastMember
		case !h.In(spec.Etcd) && r.Etcd > 0:
			p.refuse("%s is an etcd member, but the input gives it no etcd; change that back, or remove the host with remove-node.yml and add it again", h.Name)
		}
		h.record = r
	}
}

// sshUser follows the input only where the server is known to be what the input would build. Otherwise the new user is
// that of the new image or user data, and the server does not have it.
func (p *planner) sshUser(h *host) string {
	recorded := h.have.Record.SSHUser
	if h.have.Server == nil || !spec.UserName.MatchString(recorded) {
		return p.want.SSHUser
	}
	hasInputsImage := h.Image.Value == "" || slices.Equal(p.imagesMeant(h), []string{builtFrom(h)})
	if hasInputsImage && !hasOtherUserData(h) {
		return p.want.SSHUser
	}
	return recorded
}

// keptOutOfEtcd returns the master that must stay out, as kubespray rejects an even number of members.
func (p *planner) keptOutOfEtcd() *host {
	candidates := slice.Filter(p.hosts, func(h *host) bool { return h.In(spec.Etcd) })
	if len(candidates)%2 == 1 || len(candidates) == 0 {
		return nil
	}
	newcomers := slice.Filter(candidates, func(h *host) bool { return h.seat() == 0 })
	// The last one stays out. In format v1 a lost host may have had a seat, so that is the last choice.
	for _, h := range slices.Backward(slice.PreferFirst(newcomers, p.isLost)) {
		if h.In(spec.ControlPlane) {
			p.warn("%s stays out of etcd, because kubespray rejects an even number of members (%d)", h.Name, len(candidates))
			return h
		}
	}
	if len(newcomers) == len(candidates) {
		p.refuse("number_of_etcd makes %d etcd members, and kubespray rejects an even number; add or remove one", len(candidates))
	} else {
		p.warn("etcd has %d members, and kubespray rejects an even number; add or remove one", len(candidates))
	}
	return nil
}

// record completes the host's record with addresses, which are known once its port and the load balancer are.
func (p *planner) record(h *host) cloud.Record {
	r := h.record
	if r.IP, r.VIP = h.port.value.IP(), ""; h.In(spec.ControlPlane) && p.api != nil {
		r.VIP = p.api.value.VIP
	}
	return r
}
