package plan

import (
	"context"
	"maps"
	"slices"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/spec"
)

// servers returns all of a host's servers, whatever their state.
func servers(m *cloud.Machine) []cloud.Server {
	if m.Server == nil {
		return m.Others
	}
	return append([]cloud.Server{*m.Server}, m.Others...)
}

// hasRun tells a master or an etcd host whose note says so.
func hasRun(m *cloud.Machine) bool { return m.Identity != nil && m.Identity.ServerID != "" }

// refuseNamesakes keeps a run from building a twin of a cluster that Berth did not build.
func (p *planner) refuseNamesakes() {
	var names []string
	for _, server := range p.now.OtherServers {
		unbuilt := slices.ContainsFunc(p.hosts, func(h *host) bool { return h.Name == server.Name && h.have.Server == nil })
		if server.Cluster() == "" && !server.Leaving() && (unbuilt || builtByTerraform(p.want.Name, server)) {
			names = append(names, server.Name)
		}
	}
	slices.SortFunc(names, spec.NaturalOrder)
	const text = "servers with the cluster's names exist, but Berth did not build them: %s; if kubespray's Terraform did, take them over with `berth adopt`, and otherwise choose another cluster name"
	if len(names) > 0 && p.want.Absent {
		p.warn(text, some(names))
	} else if len(names) > 0 {
		p.refuse(text, some(names))
	}
}

func (p *planner) removeServers() {
	var unnamed []string
	for _, m := range p.departing {
		stands := slices.ContainsFunc(servers(m), func(s cloud.Server) bool { return !s.Leaving() })
		if !p.mayDelete(m.Name) && (stands || hasRun(m)) { // etcd and Kubernetes still count on a lost master
			unnamed = append(unnamed, m.Name)
			continue
		}
		isMember := m.Record.Etcd > 0 || m.Identity != nil && m.Identity.Etcd > 0
		if isMember && !p.want.Absent {
			p.warn("%s is an etcd member; it must leave etcd before it is deleted, which remove-node.yml sees to", m.Name)
		}
		for _, server := range servers(m) {
			p.deleteServer(server, server.ID, p.membersSet)
		}
	}
	if len(unnamed) > 0 {
		p.refuse("the input no longer describes %s; describe them again, or delete them by naming them in remove_hosts (with the playbooks, run remove-node.yml)", some(unnamed))
	}
	for _, h := range p.hosts {
		for _, server := range h.have.Others {
			switch {
			case server.NeverBooted():
				p.warn("%s never booted and is replaced; Nova's fault was: %s", server, cloud.Printable(server.Fault.Message))
				p.deleteServer(server, "it never booted", h.noted)
			case server.Leaving() || !server.HasRun():
				p.deleteServer(server, server.ID, h.noted)
			default:
				p.warn("server %s is a twin of %s that has run, so it is kept; see what each holds before you delete one", server, h.have.Server)
			}
		}
	}
}

func (p *planner) deleteServer(server cloud.Server, why string, needs ...*apply.Step) {
	if !server.Leaving() {
		p.refuseLocked(server, "be deleted")
	}
	p.gone[server.ID] = p.add(apply.Delete, "server "+server.Name, why, with(p.cloud.DeleteServer, server), append(needs, p.marked[server.ID])...)
}

func (p *planner) refuseLocked(server cloud.Server, change string) {
	if server.Locked {
		p.refuse("server %s is locked, and would have to %s; if whoever locked it agrees, run `openstack server unlock %s`", server, change, server.ID)
	}
}

func (p *planner) planServers() {
	groups := p.planServerGroups()
	keypair := p.planKeypair()
	for _, h := range p.hosts {
		if h.have.Server != nil {
			p.keepServer(h, groups[h.ServerGroup])
		} else {
			p.createServer(h, groups[h.ServerGroup], keypair)
		}
	}
}

func (p *planner) keepServer(h *host, group *serverGroup) {
	server := *h.have.Server
	h.serverID = server.ID
	p.findDrift(h, group)
	var built *apply.Step
	switch server.Status {
	case "BUILD":
		built = p.add(apply.Wait, "server "+h.Name, "", with(p.cloud.AwaitBoot, server.ID))
		h.booted = built
	case "ACTIVE", "SHUTOFF", "PAUSED":
	default: // Nova takes no changes now, and the drift report says so
		return
	}
	if server.Name != h.Name {
		p.add(apply.Update, "server "+h.Name, "was renamed to "+server.Name, func(ctx context.Context) error {
			return p.cloud.RenameServer(ctx, server, h.Name)
		}, built)
	}
	if built == nil && h.port.value.DeviceID == "" {
		p.refuseLocked(server, "have its port plugged in")
		built = p.add(apply.Update, "server "+h.Name, "plug its port in", func(ctx context.Context) error {
			return p.cloud.AttachPort(ctx, server, h.port.value.ID)
		}, append(p.firewallOf(h), h.portReady)...)
	}
	newVIP := h.In(spec.ControlPlane) && p.api != nil && p.api.step != nil
	if newVIP || !maps.Equal(p.record(h).Metadata(), h.have.Record.Metadata()) {
		p.refuseLocked(server, "have its metadata changed")
		step := p.add(apply.Update, "metadata of "+h.Name, "", func(ctx context.Context) error {
			return p.cloud.StoreRecord(ctx, server, p.record(h))
		}, built, h.portReady)
		if newVIP {
			step.Needs = append(step.Needs, p.api.step)
		}
	}
}
