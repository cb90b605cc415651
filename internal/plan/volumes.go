package plan

import (
	"context"
	"fmt"
	"slices"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
)

func (p *planner) volumeRequest(h *host, image cloud.Image, zone string) cloud.VolumeRequest {
	if p.now.NoVolumes != nil {
		p.refuse("a root_volume_size_in_gb is %d, but Cinder offers this project no volumes: %w; set it to 0, or run again if that passes", h.VolumeSize, p.now.NoVolumes)
	}
	r := cloud.VolumeRequest{Host: h.Name, ImageID: image.ID, Size: h.VolumeSize, Type: p.ifOffered(h.VolumeType, "volume type", p.now.VolumeTypes).Name}
	// Where Cinder's zones are Nova's, a volume may not cross them. Where they are not, it knows none of Nova's names.
	if slices.Contains(zoneChoices(p.now.VolumeZones), cloud.Choice{ID: zone, Name: zone}) {
		r.Zone = zone
	}
	return r
}

// markVolumes marks the root volumes of format v1, and of a run that was killed, while their servers can vouch for them.
func (p *planner) markVolumes() {
	for _, server := range p.now.Servers {
		roots := slice.Filter(p.volumesOf(server.Record().Host), func(v cloud.Volume) bool { return isRootOf(server, v) })
		if len(roots) != 1 {
			continue
		}
		root, mark := roots[0], p.cloud.SignVolume
		booted := server.HasRun() && !server.Leaving() && !p.want.Absent
		if booted {
			mark = p.cloud.MarkBooted
		}
		if root.Proof == cloud.Unproven || booted && !root.Booted() {
			p.marked[root.ID] = p.add(apply.Update, "volume "+root.Host(), "mark it so that it can be told from its copies", with(mark, root))
			p.marked[server.ID] = p.marked[root.ID]
		}
	}
}

func isRootOf(server cloud.Server, volume cloud.Volume) bool {
	goesWithServer := server.HasVolume(volume.ID) && !slices.Contains(server.DataVolumeIDs(), volume.ID)
	return goesWithServer && server.ImageID() == "" && volume.Host() == server.Record().Host
}

// planVolume finds or makes the root volume of a new server. Only a volume that no server has had is used again.
func (p *planner) planVolume(h *host, r cloud.VolumeRequest) *future[cloud.Volume] {
	var volume *future[cloud.Volume]
	var makingRoom []*apply.Step
	for _, have := range p.volumesOf(h.Name) {
		usable := have.Proof == cloud.Blank && have.MadeFrom(r) && slices.Contains([]string{"available", "creating", "downloading"}, have.Status)
		if volume == nil && usable {
			volume = &future[cloud.Volume]{have, p.add(apply.Wait, "volume "+h.Name, "", with(p.cloud.AwaitVolume, have.ID))}
			p.gone[have.ID] = nil
		} else if step := p.retireVolume(have, h.have); step != nil && step.Verb == apply.Delete {
			makingRoom = append(makingRoom, step)
			p.Needs[cloud.Volumes]--
			p.Needs[cloud.Gigabytes] -= have.Size
		}
	}
	if volume != nil {
		return volume
	}
	p.Needs[cloud.Volumes]++
	p.Needs[cloud.Gigabytes] += r.Size
	volume = create(p, "volume "+h.Name, fmt.Sprintf("%d GiB", r.Size), func(ctx context.Context) (cloud.Volume, error) { return p.makeVolume(ctx, r) })
	volume.step.After = makingRoom
	return volume
}

func (p *planner) volumesOf(host string) []cloud.Volume {
	return slice.Filter(p.now.Volumes, func(v cloud.Volume) bool { return v.Host() == host })
}

func (p *planner) makeVolume(ctx context.Context, r cloud.VolumeRequest) (cloud.Volume, error) {
	volume, err := p.cloud.CreateVolume(ctx, r)
	if err != nil {
		return volume, err
	}
	return volume, p.cloud.AwaitVolume(ctx, volume.ID)
}

// retireVolumes decides on the volumes of a host that has no server to stay. It returns the steps that take them away.
func (p *planner) retireVolumes(m *cloud.Machine) []*apply.Step {
	return slice.Map(p.volumesOf(m.Name), func(v cloud.Volume) *apply.Step { return p.retireVolume(v, m) })
}

// retireVolume deletes a root volume that has served its time, if it is surely ours and nothing needs it. It returns nil
// if the volume stays as it is.
func (p *planner) retireVolume(volume cloud.Volume, m *cloud.Machine) *apply.Step {
	if step, decided := p.gone[volume.ID]; decided {
		return step
	}
	p.gone[volume.ID] = nil
	name := cloud.Printable(volume.Host())
	if volume.Proof == cloud.Unproven && p.marked[volume.ID] == nil {
		p.warn("volume %s is kept: it is marked as a root volume of %s, but so is a restored backup of one; delete it yourself if you do not need it", volume.ID, name)
		return nil
	}
	holders := p.now.HoldersOf(volume)
	if slices.ContainsFunc(holders, func(s cloud.Server) bool { return runsFrom(s, volume) && p.gone[s.ID] == nil }) {
		return nil
	}
	if why := p.whyNeeded(volume, m, holders); why != "" {
		p.warn("root volume %s of %s is kept, and is yours from now on: %s", volume.ID, name, why)
		step := p.add(apply.Update, "volume "+name, volume.ID+" is yours from now on", with(p.cloud.DisownVolume, volume), p.marked[volume.ID])
		for _, holder := range holders { // once it is gone, nothing may show why the volume stays
			if deletion := p.gone[holder.ID]; deletion != nil {
				deletion.Needs = append(deletion.Needs, step)
			}
		}
		p.gone[volume.ID] = step
		return step
	}
	needs := slice.Map(slices.Concat(servers(m), holders), func(s cloud.Server) *apply.Step { return p.gone[s.ID] })
	p.gone[volume.ID] = p.add(apply.Delete, "volume "+name, volume.ID, with(p.cloud.DeleteVolume, volume), append(needs, p.marked[volume.ID])...)
	return p.gone[volume.ID]
}

// runsFrom tells whether a server that has the volume has it as Berth gave it.
func runsFrom(server cloud.Server, volume cloud.Volume) bool {
	return server.Ours && server.Record().Host == volume.Host() && !slices.Contains(server.DataVolumeIDs(), volume.ID)
}

// whyNeeded returns "" if nothing shows that anybody needs the volume.
func (p *planner) whyNeeded(volume cloud.Volume, m *cloud.Machine, holders []cloud.Server) string {
	if holder := slice.Find(holders, func(s cloud.Server) bool { return !runsFrom(s, volume) }); holder != nil {
		return "server " + holder.String() + " has it, and not as a disk to be deleted with it"
	}
	if snapshots := p.now.SnapshotsOf(volume); len(snapshots) > 0 {
		return "it has the snapshots " + some(snapshots)
	}
	switch {
	case len(holders) > 0 || !volume.Booted() || volume.Status == "deleting":
		return ""
	case m.Identity != nil && !p.mayDelete(m.Name):
		return "it may hold the last copy of the cluster's state"
	case volume.Status == "available": // Nova would have deleted it
		return "it has outlived its server, which somebody may have meant it to"
	}
	return ""
}

// removeVolumes retires the root volumes that no server has or will have. Kubernetes' volumes are never among them.
func (p *planner) removeVolumes() {
	machines := map[string]*cloud.Machine{}
	for _, m := range p.now.Machines() {
		machines[m.Name] = m
	}
	for _, volume := range p.now.Volumes {
		m := machines[volume.Host()]
		if m == nil {
			m = &cloud.Machine{Name: volume.Host()}
		}
		serverStays := m.Server != nil && p.gone[m.Server.ID] == nil
		if !serverStays || !mayBeInUse(volume, *m.Server) {
			p.retireVolume(volume, m)
		}
	}
}

// mayBeInUse is false only if the volume is surely not the root that Berth gave the server.
func mayBeInUse(volume cloud.Volume, server cloud.Server) bool {
	rootKnown := server.Status != "BUILD" && (server.ImageID() != "" || len(server.Volumes) > 0)
	hasIt := server.HasVolume(volume.ID) || volume.AttachedTo(server.ID)
	return !rootKnown || hasIt && runsFrom(server, volume)
}
