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
	if !p.now.HasVolumes {
		p.refuse("a root_volume_size_in_gb is %d, but the cloud offers this project no volumes (Cinder); set it to 0", h.VolumeSize)
	}
	r := cloud.VolumeRequest{Host: h.Name, ImageID: image.ID, Size: h.VolumeSize, Type: p.ifOffered(h.VolumeType, "volume type", p.now.VolumeTypes).Name}
	// Where Cinder's zones are Nova's, a volume may not cross them. Where they are not, it knows none of Nova's names.
	if slices.Contains(zoneChoices(p.now.VolumeZones), cloud.Choice{ID: zone, Name: zone}) {
		r.Zone = zone
	}
	return r
}

// planVolume finds or makes the root volume of a new server.
func (p *planner) planVolume(h *host, r cloud.VolumeRequest) *future[cloud.Volume] {
	var volume *future[cloud.Volume]
	needs := p.predecessorsGone(h)
	for _, have := range p.now.Volumes {
		if have.Host() != h.Name {
			continue
		}
		if volume == nil && len(h.have.Others) == 0 && have.MadeFrom(r) && slices.Contains([]string{"available", "creating", "downloading"}, have.Status) {
			volume = &future[cloud.Volume]{have, p.add(apply.Wait, "volume "+h.Name, "", with(p.cloud.AwaitVolume, have.ID))}
			p.gone[have.ID] = nil
		} else if step := p.deleteVolume(have, p.predecessorsGone(h)); step != nil {
			needs = append(needs, step)
			p.Needs[cloud.Volumes]--
			p.Needs[cloud.Gigabytes] -= have.Size
		}
	}
	if volume != nil {
		return volume
	}
	p.Needs[cloud.Volumes]++
	p.Needs[cloud.Gigabytes] += r.Size
	return create(p, "volume "+h.Name, fmt.Sprintf("%d GiB", r.Size), func(ctx context.Context) (cloud.Volume, error) { return p.makeVolume(ctx, r) }, needs...)
}

func (p *planner) makeVolume(ctx context.Context, r cloud.VolumeRequest) (cloud.Volume, error) {
	volume, err := p.cloud.CreateVolume(ctx, r)
	if err != nil {
		return volume, err
	}
	return volume, p.cloud.AwaitVolume(ctx, volume.ID)
}

// deleteVolume returns nil if a server that stays has the volume.
func (p *planner) deleteVolume(volume cloud.Volume, needs []*apply.Step) *apply.Step {
	p.gone[volume.ID] = nil
	for _, serverID := range volume.ServerIDs() {
		exists := slices.ContainsFunc(slices.Concat(p.now.Servers, p.now.OtherServers), func(s cloud.Server) bool { return s.ID == serverID })
		if exists && p.gone[serverID] == nil {
			p.warn("root volume %s of %s is kept, because server %s has it", volume.ID, cloud.Printable(volume.Host()), serverID)
			return nil
		}
		needs = append(needs, p.gone[serverID])
	}
	p.gone[volume.ID] = p.add(apply.Delete, "volume "+volume.Host(), volume.ID, with(p.cloud.DeleteVolume, volume), needs...)
	return p.gone[volume.ID]
}

// removeVolumes deletes the root volumes that no server has or will have. Kubernetes' volumes are never in the snapshot.
func (p *planner) removeVolumes() {
	machines := map[string]*cloud.Machine{}
	for _, m := range p.now.Machines() {
		machines[m.Name] = m
	}
	for _, volume := range p.now.Volumes {
		var needs []*apply.Step
		_, decided := p.gone[volume.ID]
		if m := machines[volume.Host()]; m != nil {
			needs = slice.Map(servers(m), func(s cloud.Server) *apply.Step { return p.gone[s.ID] })
			// Beside a server that stays, only an idle twin may go.
			idle := (volume.Status == "available" || volume.Status == "error") && len(volume.Attachments) == 0
			decided = decided || m.Server != nil && p.gone[m.Server.ID] == nil && (m.Server.Status != "ACTIVE" || !idle)
		}
		if !decided {
			p.deleteVolume(volume, needs)
		}
	}
}
