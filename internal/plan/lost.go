package plan

import (
	"cmp"
	"fmt"
	"slices"

	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// This file keeps a run from quietly putting a blank server where one with something to lose has been.

// holdsState tells a host whose disk is part of the cluster's state: etcd's data, or the control plane's keys.
func holdsState(groups []string) bool {
	return slices.Contains(groups, spec.ControlPlane) || slices.Contains(groups, spec.Etcd)
}

// isLost tells a master or an etcd host that has run, and has no server now.
func (p *planner) isLost(h *host) bool {
	switch {
	case h.have.Server != nil || !holdsState(h.Groups):
		return false
	case slices.ContainsFunc(h.have.Others, cloud.Server.HasRun):
		return true
	case h.have.Identity != nil:
		return hasRun(h.have)
	}
	// Format v1 has no note of who has run. Whatever was made for the host must then count as a sign of it.
	hasAddress := slices.ContainsFunc(p.now.FloatingIPs, func(f cloud.FloatingIP) bool {
		_, owner := cloud.Marker(f.Description)
		return f.Ours && owner == h.Name
	})
	isMember := slices.ContainsFunc(p.now.Parts.Members, func(m cloud.Member) bool { return m.Name == h.Name })
	hasVolume := slices.ContainsFunc(p.volumesOf(h.Name), func(v cloud.Volume) bool { return v.Proof == cloud.Unproven })
	hasMaster := slices.ContainsFunc(p.now.Servers, func(s cloud.Server) bool { return slices.Contains(s.Record().Groups, spec.ControlPlane) })
	onlyWorkersLeft := !hasMaster && slices.ContainsFunc(p.now.Servers, cloud.Server.HasRun)
	return len(h.have.Others) == 0 && (h.have.Port != nil || hasAddress || isMember || hasVolume || onlyWorkersLeft)
}

// runsWithout tells whether the other hosts have a master that is up, and a majority of etcd's members. With nil, it is all hosts.
func (p *planner) runsWithout(absent *host) bool {
	members, membersUp, hasMaster := 0, 0, false
	for _, h := range p.hosts {
		if h.seat() > 0 {
			members++
		}
		if h == absent || h.have.Server == nil || h.have.Server.Status != "ACTIVE" {
			continue
		}
		if h.seat() > 0 {
			membersUp++
		}
		hasMaster = hasMaster || h.In(spec.ControlPlane)
	}
	return hasMaster && 2*membersUp > members
}

// seat is the number in the host's etcd name, also while it is lost; 0 if it is no member.
func (h *host) seat() int {
	identity, server := h.have.Identity, h.have.Server
	if identity != nil && (server == nil || server.ID == identity.ServerID) {
		return cmp.Or(h.have.Record.Etcd, identity.Etcd)
	}
	return h.have.Record.Etcd
}

func (p *planner) mayReplace(h *host) bool { return slices.Contains(p.want.ReplaceHosts, h.Name) }

const howToReplace = "in replace_hosts (berth apply --replace-host NAME, or cluster.yml -e replace_hosts=NAME)"

func (p *planner) refuseLosses() {
	var lost []string
	for _, h := range p.hosts {
		attachments := h.have.Attachments
		deleted := slice.Find(h.have.Others, cloud.Server.SoftDeleted)
		if deleted != nil {
			attachments = p.attachmentsOf(h, *deleted)
		}
		switch {
		case h.have.Server != nil:
			p.refuseReplacingStanding(h)
		case !p.mayReplace(h) && p.isLost(h):
			lost = append(lost, h.Name)
			p.offerRestore(h.have)
		case p.isLost(h) && deleted != nil && !p.runsWithout(nil):
			p.refuse("the deleted server of %s may hold the last copy of the cluster's state, so Berth does not purge it; "+
				"if you are sure, run `openstack server delete --force %s`", h.Name, deleted.ID)
			p.offerRestore(h.have)
		case len(attachments) == 0:
		case p.mayReplace(h):
			p.warn("%s is built without what was attached to it by hand; attach that again: %s", h.Name, describeAttachments(attachments))
		default:
			p.refuse("the server of %s is gone, and a new one would lack what was attached to it by hand: %s; to build it all the same, name it %s",
				h.Name, describeAttachments(attachments), howToReplace)
			p.offerRestore(h.have)
		}
	}
	if len(lost) > 0 {
		p.refuse("the server of %s is gone, and a master or etcd host that may have run is not rebuilt unasked; %s", some(lost), p.wayOnFromLoss())
	}
	p.refuseRemovingAllState()
}

func (p *planner) wayOnFromLoss() string {
	if p.runsWithout(nil) {
		return "kubespray would take a blank server for the member that it was, so first take it out of etcd (`etcdctl member remove`) " +
			"and Kubernetes (`kubectl delete node`), and then name it " + howToReplace
	}
	return "too little of the control plane is up to go on from, so bring back what you can; blank servers start an empty cluster unless you restore a backup of etcd " +
		"with kubespray's recover-control-plane.yml; to build them, name each " + howToReplace + ", or else destroy the cluster"
}

func (p *planner) offerRestore(m *cloud.Machine) {
	if server := slice.Find(m.Others, cloud.Server.SoftDeleted); server != nil {
		p.refuse("the cloud still keeps the deleted server of %s; `openstack server restore %s` brings it back as it was", m.Name, server.ID)
	}
}

// refuseReplacingStanding lets a run be repeated, but never lets a name that was left in replace_hosts delete a server.
func (p *planner) refuseReplacingStanding(h *host) {
	switch {
	case !p.mayReplace(h):
	case !h.have.Record.Replacement:
		p.refuse("replace_hosts names %s, whose server %s is still there; Berth replaces only a server that is gone, so take the name out, "+
			"or see what berth status advises for it", h.Name, h.have.Server.ID)
	default:
		p.warn("%s has been replaced by server %s, which stays; take the name out of replace_hosts now", h.Name, h.have.Server.ID)
	}
}

// refuseRemovingAllState stops an edit, such as new keys in k8s_masters, that swaps every holder of the state for a blank one.
func (p *planner) refuseRemovingAllState() {
	if p.want.Absent {
		return
	}
	isMember := func(m *cloud.Machine) bool { return m.Record.Etcd > 0 || hasRun(m) && m.Identity.Etcd > 0 }
	isMaster := func(m *cloud.Machine) bool { return slices.Contains(m.Record.Groups, spec.ControlPlane) }
	for _, plays := range []func(*cloud.Machine) bool{isMember, isMaster} {
		leaving := slice.Filter(p.departing, plays)
		if len(leaving) == 0 || slices.ContainsFunc(p.hosts, func(h *host) bool { return plays(h.have) }) {
			continue
		}
		p.refuse("without %s, no etcd member or no master that has run would be left, and the cluster's state would be lost; describe them again, "+
			"add the new hosts with cluster.yml and remove the old ones afterwards, or else destroy the cluster",
			some(slice.Map(leaving, func(m *cloud.Machine) string { return m.Name })))
		for _, m := range leaving {
			p.offerRestore(m)
		}
		return
	}
}

func describeAttachments(attachments []cloud.Attachment) string {
	return some(slice.Map(attachments, func(a cloud.Attachment) string { return fmt.Sprint(a) }))
}
