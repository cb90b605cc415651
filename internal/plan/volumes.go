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

// markVolumes settles whose the root volumes are while their servers can still tell.
func (p *planner) markVolumes() {
	for _, server := range p.now.Servers {
		volumes := p.volumesOf(server.Record().Host)
		roots := slice.Filter(volumes, func(v cloud.Volume) bool { return isRootOf(server, v) })
		if len(roots) == 1 && roots[0].Proof == cloud.Unproven {
			step := p.add(apply.Update, "volume "+roots[0].Host(), "mark it so that it can be told from its copies", with(p.cloud.SignVolume, roots[0]))
			p.marked[roots[0].ID], p.marked[server.ID] = step, step
		}
		for _, volume := range volumes {
			if volume.Proof == cloud.Signed && slices.Contains(server.DataVolumeIDs(), volume.ID) {
				p.marked[server.ID] = p.disownVolume(volume, "somebody has set it to outlive its server")
			}
		}
	}
}

func (p *planner) disownVolume(volume cloud.Volume, why string) *apply.Step {
	p.warn("root volume %s of %s is yours from now on, and never deleted: %s", volume.ID, cloud.Printable(volume.Host()), why)
	p.gone[volume.ID] = p.add(apply.Update, "volume "+volume.Host(), volume.ID+" is yours from now on", with(p.cloud.DisownVolume, volume))
	return p.gone[volume.ID]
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
	needs := slice.Map(servers(m), func(s cloud.Server) *apply.Step { return p.gone[s.ID] })
	holders := p.now.HoldersOf(volume)
	for _, holder := range holders {
		if p.gone[holder.ID] == nil {
			p.warn("root volume %s of %s is kept, because server %s has it", volume.ID, name, holder)
			return nil
		}
		needs = append(needs, p.gone[holder.ID])
	}
	if len(holders) == 0 && p.mayHoldLastCopy(volume, m) {
		return p.disownVolume(volume, "it may hold the last copy of the cluster's state")
	}
	if snapshots := p.now.SnapshotsOf(volume); len(snapshots) > 0 {
		p.warn("former root volume %s of %s is kept, because it has the snapshots %s; a run after they are gone deletes it", volume.ID, name, some(snapshots))
		return nil
	}
	p.gone[volume.ID] = p.add(apply.Delete, "volume "+name, volume.ID, with(p.cloud.DeleteVolume, volume), append(needs, p.marked[volume.ID])...)
	return p.gone[volume.ID]
}

func (p *planner) mayHoldLastCopy(volume cloud.Volume, m *cloud.Machine) bool {
	return !p.want.Absent && volume.Proof == cloud.Signed && hasRun(m) && m.Server == nil && !p.stateSurvives()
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

// mayBeInUse is false only if the server surely runs from something else.
func mayBeInUse(volume cloud.Volume, server cloud.Server) bool {
	rootKnown := server.Status != "BUILD" && (server.ImageID() != "" || len(server.Volumes) > 0)
	return !rootKnown || server.HasVolume(volume.ID) || volume.AttachedTo(server.ID)
}
