package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// A launch is the building of one server.
type launch struct {
	*planner
	host    *host
	group   *serverGroup
	keypair *future[cloud.Keypair]
	request cloud.ServerRequest
	root    cloud.VolumeRequest
	volume  *future[cloud.Volume] // nil with the flavor's disk
}

func (p *planner) createServer(h *host, group *serverGroup, keypair *future[cloud.Keypair]) {
	flavor, image, zone := p.chooseMachine(h)
	if len(h.have.Others) == 0 { // a replacement takes over its predecessor's share
		p.Needs[cloud.Instances]++
		p.Needs[cloud.Cores] += flavor.VCPUs
		p.Needs[cloud.RAM] += flavor.RAM
	}
	p.refuseUnworkableSubnet(h.place)
	userData, err := p.want.Keys.AddTo(h.UserData)
	if err != nil {
		p.refuse("%w", err)
	}
	h.record.Image, h.record.UserData = image.ID, digest(h.UserData)
	h.record.Keys = slice.Map(p.want.Keys.All, func(key spec.PublicKey) string { return key.Fingerprint })
	h.record.ServerGroup, h.record.Replacement = h.ServerGroup, p.mayReplace(h)
	l := &launch{planner: p, host: h, group: group, keypair: keypair, request: cloud.ServerRequest{
		FlavorID: flavor.ID, Zone: zone, CloudInit: userData, ConfigDrive: p.want.ConfigDrive,
	}}
	// A host must not boot before its route exists: cloud-init asks for its metadata only once.
	needs := slices.Concat(p.routed, p.firewallOf(h), []*apply.Step{h.portReady, h.noted, keypair.step}, p.predecessorsGone(h))
	if group != nil {
		needs = append(needs, group.step)
	}
	if h.VolumeSize > 0 {
		l.root = p.volumeRequest(h, image, zone)
		l.volume = p.planVolume(h, l.root)
		needs = append(needs, l.volume.step)
	}
	for _, step := range p.retireVolumes(h.have) {
		if step != nil && step.Verb == apply.Update { // once there is a new server, nothing shows that the disk is to be kept
			needs = append(needs, step)
		}
	}
	detail := fmt.Sprintf("%s, %s", flavor.Name, cmp.Or(image.Name, image.ID))
	server := create(p, "server "+h.Name, detail, l.start, needs...)
	if p.api != nil {
		server.step.After = []*apply.Step{p.api.step}
	}
	h.booted = p.add(apply.Wait, "server "+h.Name, "", func(ctx context.Context) error { return l.await(ctx, server.value) }, server.step)
	if l.volume != nil {
		h.booted = p.add(apply.Update, "volume "+h.Name, "it has been booted", func(ctx context.Context) error {
			return p.cloud.MarkBooted(ctx, l.volume.value)
		}, h.booted)
	}
}

func (p *planner) predecessorsGone(h *host) []*apply.Step {
	return slice.Map(h.have.Others, func(s cloud.Server) *apply.Step { return p.gone[s.ID] })
}

func (l *launch) start(ctx context.Context) (serverID string, err error) {
	r := l.request
	r.Record, r.PortID, r.Keypair = l.record(l.host), l.host.port.value.ID, l.keypair.value.Name
	if l.volume != nil {
		r.VolumeID = l.volume.value.ID
		if err := l.cloud.SignVolume(ctx, l.volume.value); err != nil {
			return "", err
		}
	}
	if l.group != nil {
		r.ServerGroupID = l.group.value.ID
	}
	l.host.serverID, err = l.cloud.CreateServer(ctx, r)
	return l.host.serverID, err
}

// await gives a server under a hard policy a second try, alone: servers that boot together can race for one hypervisor.
func (l *launch) await(ctx context.Context, serverID string) error {
	err := l.cloud.AwaitBoot(ctx, serverID)
	failure, failed := errors.AsType[cloud.BootFailure](err)
	if !failed || l.group == nil || !l.group.hard || !failure.Server.NeverBooted() {
		return err
	}
	l.group.alone.Lock()
	defer l.group.alone.Unlock()
	if l.group.full {
		return err
	}
	err = l.again(ctx, failure.Server)
	l.group.full = err != nil
	return err
}

func (l *launch) again(ctx context.Context, failed cloud.Server) (err error) {
	if err = l.cloud.DeleteServer(ctx, failed); err != nil {
		return err
	}
	if l.volume != nil { // it goes with the server
		if err = l.cloud.DeleteVolume(ctx, l.volume.value); err != nil {
			return err
		}
		if l.volume.value, err = l.makeVolume(ctx, l.root); err != nil {
			return err
		}
	}
	serverID, err := l.start(ctx)
	if err != nil {
		return err
	}
	return l.cloud.AwaitBoot(ctx, serverID)
}

// chooseMachine finds a new server's flavor, image and zone, and checks that they suit each other.
func (p *planner) chooseMachine(h *host) (flavor cloud.Flavor, image cloud.Image, zone string) {
	flavor, hasFlavor := need(p, p.now.Flavors, h.Flavor, "flavor", flavorChoice)
	zone = p.ifOffered(h.Zone, "availability zone", zoneChoices(p.now.Zones)).Name
	if h.Image.Value == "" {
		p.refuse("image is required to create servers; see `openstack image list`")
		return flavor, image, zone
	}
	image, hasImage := need(p, p.now.Images[h.Image.Value], h.Image, "image", imageChoice)
	if !hasImage {
		return flavor, image, zone
	}
	const gib = 1 << 30
	disk := max(image.MinDisk, int((max(image.Size, image.VirtualSize)+gib-1)/gib))
	if image.Status != "active" {
		p.refuse("%s, which is %s and cannot be booted; choose another", h.Image, cloud.Printable(image.Status))
	}
	if hasFlavor && flavor.RAM < image.MinRAM {
		p.refuse("%s, with %d MiB of RAM, but %s, which needs %d; choose a larger flavor", h.Flavor, flavor.RAM, h.Image, image.MinRAM)
	}
	switch {
	case h.VolumeSize > 0 && h.VolumeSize < disk:
		p.refuse("%s, which needs %d GiB of disk, but a root_volume_size_in_gb is %d; raise it", h.Image, disk, h.VolumeSize)
	case h.VolumeSize > 0 || !hasFlavor:
	case flavor.Disk == 0:
		p.warn("%s, which has no disk; most clouds then need a root_volume_size_in_gb", h.Flavor)
	case flavor.Disk < disk:
		p.refuse("%s, with %d GiB of disk, but %s, which needs %d; choose a larger flavor, or use a root volume", h.Flavor, flavor.Disk, h.Image, disk)
	}
	return flavor, image, zone
}

// ifOffered checks a setting against choices that may be unknown, and drops a default that the cloud lacks.
func (p *planner) ifOffered(wanted spec.Setting, kind string, choices []cloud.Choice) cloud.Choice {
	choice, err := choose(choices, wanted, kind, asChoice)
	switch {
	case err == nil || wanted.Value == "" || wanted.IfOffered:
		return choice
	case choices != nil:
		p.refuse("%w", err)
	}
	return cloud.Choice{ID: wanted.Value, Name: wanted.Value}
}

func flavorChoice(f cloud.Flavor) cloud.Choice { return f.Choice }
func imageChoice(i cloud.Image) cloud.Choice   { return i.Choice }

func zoneChoices(zones []cloud.Zone) (choices []cloud.Choice) {
	for _, zone := range zones {
		if zone.State.Available {
			choices = append(choices, cloud.Choice{ID: zone.Name, Name: zone.Name})
		}
	}
	return choices
}
