package plan

import (
	"cmp"
	"context"
	"slices"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
)

// This file plans the notes, most of which hold what must be known of a host when its server is gone. See cloud.Note.

// planNewIdentities notes masters and etcd hosts before anything else is made for them. A host that has a port and no
// note can then only be one of format v1.
func (p *planner) planNewIdentities() {
	hosts := slice.Filter(p.hosts, func(h *host) bool { return holdsState(h.Groups) && h.have.Identity == nil })
	hasServer := func(h *host) bool { return h.have.Server != nil }
	if slices.ContainsFunc(hosts, hasServer) && !p.hasRoomForNotes(len(hosts)) {
		hosts = slices.DeleteFunc(hosts, hasServer)
	}
	lines := slice.Map(hosts, func(h *host) string { return cloud.Identity{Host: h.Name}.Text() })
	for i, h := range hosts {
		if h.have.Server != nil && h.have.Server.HasRun() {
			lines[i] = identityOf(h.record, h.have.Server.ID, cmp.Or(h.have.Port, &cloud.Port{}).IP()).Text()
		}
	}
	notes := p.createNotes("notes of masters and etcd hosts", some(slice.Map(hosts, func(h *host) string { return h.Name })), lines)
	for i, h := range hosts {
		h.noted, h.noteLine = notes.step, lines[i]
		h.note = func() cloud.Note { return notes.value[i] }
	}
	for _, h := range p.hosts {
		if h.have.Identity != nil {
			h.noteLine = h.have.Identity.Text()
			note := p.keepNote(h.noteLine)
			h.note = func() cloud.Note { return *note }
		}
	}
}

func identityOf(r cloud.Record, serverID, ip string) cloud.Identity {
	return cloud.Identity{Host: r.Host, ServerID: serverID, Order: r.Order, Etcd: r.Etcd, IP: ip}
}

// createNotes returns a future with no step if there are no lines.
func (p *planner) createNotes(subject, detail string, lines []string) *future[[]cloud.Note] {
	if len(lines) == 0 {
		return &future[[]cloud.Note]{}
	}
	p.Needs[cloud.Ports] += len(lines)
	notes := create(p, subject, detail, func(ctx context.Context) (all []cloud.Note, err error) {
		for batch := range slices.Chunk(lines, p.portsPerRequest(p.home)) {
			made, err := p.cloud.CreateNotes(ctx, p.home.network.value.ID, batch)
			if err != nil {
				return nil, err
			}
			all = append(all, made...)
		}
		return all, nil
	}, p.home.network.step)
	notes.step.After = []*apply.Step{p.home.subnet.step} // the longest chain goes first
	return notes
}

// keepNote returns the note with this line, or nil. Of twins, the others are deleted.
func (p *planner) keepNote(line string) *cloud.Note {
	note := slice.Find(p.now.Notes, func(n cloud.Note) bool { return n.Text() == line })
	p.keptNotes[note] = true
	return note
}

// planHostNotes brings the notes up to date with the servers, once those have booted.
func (p *planner) planHostNotes() {
	for _, h := range p.hosts {
		p.planIdentity(h)
		if h.have.Server != nil {
			p.ensureNotes("notes of "+h.Name, slice.Map(p.attachmentsOf(h, *h.have.Server), cloud.Attachment.Text))
		}
	}
}

func (p *planner) planIdentity(h *host) {
	if h.note == nil {
		return
	}
	line := func() string { return identityOf(h.record, h.serverID, h.port.value.IP()).Text() }
	if h.booted == nil && (line() == h.noteLine || !h.have.Server.HasRun()) {
		return
	}
	p.add(apply.Update, "note of "+h.Name, "it has run", func(ctx context.Context) error {
		return p.cloud.RewriteNote(ctx, h.note(), line())
	}, h.noted, h.booted, h.port.step)
}

// ensureNotes keeps the notes with these lines, and makes those that are missing.
func (p *planner) ensureNotes(subject string, lines []string) {
	missing := slice.Filter(lines, func(line string) bool { return p.keepNote(line) == nil })
	if p.hasRoomForNotes(len(missing)) {
		p.createNotes(subject, some(missing), missing)
	}
}

// hasRoomForNotes is asked for notes that can wait, so that a full quota stops no run that would work without them.
func (p *planner) hasRoomForNotes(count int) bool {
	if count == 0 {
		return false
	}
	newPorts := len(slice.Filter(p.hosts, func(h *host) bool { return h.have.Port == nil && h.port == nil }))
	if quota, known := p.now.PortQuota(); known && !quota.Fits(p.Needs[cloud.Ports]+newPorts+count) {
		p.warn("the quota of ports has no room for Berth's notes, which the first run with room writes; free some, or ask for a higher quota")
		return false
	}
	return true
}

// planSettings notes what the inventory takes from the input.
func (p *planner) planSettings() {
	p.ensureNotes("notes for the inventory", cloud.SettingLines(p.want))
}

// planTenures notes the user's addresses that the input does not list, such as those of an adopted cluster.
func (p *planner) planTenures() {
	var lines []string
	for _, s := range p.slots {
		if s.Address != "" || s.chosen == nil || s.chosen.Ours {
			continue
		}
		line := func() string {
			return cloud.Tenure{Owner: s.Owner, Address: s.chosen.Address, PortID: p.target(s).PortID}.Text()
		}
		old := slice.Find(p.now.Notes, func(n cloud.Note) bool { return n.Tenure() != nil && n.Tenure().Owner == s.Owner })
		if s.attached == nil || old == nil {
			lines = append(lines, line())
			continue
		}
		p.keptNotes[old] = true
		p.add(apply.Update, "note "+old.Subject(), "its new port", func(ctx context.Context) error { return p.cloud.RewriteNote(ctx, *old, line()) }, s.attached)
	}
	p.ensureNotes("notes of your floating IPs", lines)
}

// attachmentsOf lists what a person has given a server of the host.
func (p *planner) attachmentsOf(h *host, server cloud.Server) (attachments []cloud.Attachment) {
	for _, volumeID := range server.DataVolumeIDs() {
		attachment := cloud.Attachment{Host: h.Name, Kind: "volume", ID: volumeID}
		volume := slice.Find(slices.Concat(p.now.OtherVolumes, p.now.Volumes), func(v cloud.Volume) bool { return v.ID == volumeID })
		stillNoted := volume == nil && slices.Contains(h.have.Attachments, attachment) // Cinder could not say
		if stillNoted || volume != nil && !volume.MadeByKubernetes() {
			attachments = append(attachments, attachment)
		}
	}
	for _, mac := range server.MACsApartFrom(server.Record().IP) {
		if h.have.Port == nil || mac != h.have.Port.MAC {
			attachments = append(attachments, cloud.Attachment{Host: h.Name, Kind: "port", ID: mac})
		}
	}
	return attachments
}

// removeNotes deletes those that nothing has kept, each after whatever it stands guard over.
func (p *planner) removeNotes() {
	guarded := map[string][]*apply.Step{}
	for _, h := range p.hosts {
		guarded[h.Name] = []*apply.Step{h.booted}
	}
	for _, m := range p.departing {
		guarded[m.Name] = p.stepsThatRemove(m)
	}
	for i, note := range p.now.Notes {
		if p.keptNotes[&p.now.Notes[i]] {
			continue
		}
		var needs []*apply.Step
		if identity := note.Identity(); identity != nil {
			needs = guarded[identity.Host]
		} else if attachment := note.Attachment(); attachment != nil {
			needs = guarded[attachment.Host]
		} else if claim := note.Claim(); claim != nil {
			needs = []*apply.Step{p.firewall[claim.Group]}
		}
		step := p.add(apply.Delete, "note "+note.Subject(), note.ID(), with(p.cloud.DeleteNote, note), needs...)
		p.notesGone[note.NetworkID()] = append(p.notesGone[note.NetworkID()], step)
	}
}

// stepsThatRemove returns the steps after which nothing is left that could pass for a sign that the host has run.
func (p *planner) stepsThatRemove(m *cloud.Machine) []*apply.Step {
	steps := slice.Map(servers(m), func(s cloud.Server) *apply.Step { return p.gone[s.ID] })
	if p.want.Absent { // any way on from a failed destroy may ask
		return steps
	}
	if m.Port != nil {
		steps = append(steps, p.gone[m.Port.ID])
	}
	return append(steps, slice.Map(p.volumesOf(m.Name), func(v cloud.Volume) *apply.Step { return p.gone[v.ID] })...)
}
