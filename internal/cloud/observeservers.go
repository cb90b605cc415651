package cloud

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"berth/internal/slice"
	"berth/internal/spec"
)

// This file is the part of an observation that reads Nova and Cinder.

func (o *observer) servers(ctx context.Context) error {
	servers, err := o.c.listServers(ctx, o.c.cluster+"-")
	o.fileServers(servers...)
	return err
}

func (o *observer) fileServers(servers ...Server) {
	for _, server := range servers {
		if server.Ours {
			o.Servers = append(o.Servers, server)
			o.c.memory.remember("servers", server.ID)
		} else {
			o.OtherServers = append(o.OtherServers, server)
		}
	}
}

// holders finds the servers that something of ours points to and that the list missed: strangers, renamed and
// soft-deleted ones, and those in a cell that Nova silently skipped.
func (o *observer) holders(ctx context.Context) error {
	plugged := slice.Map(o.Ports, func(p Port) string { return p.DeviceID })
	expected := slices.Concat(plugged, o.c.memory.known("servers"))
	for _, volume := range o.Volumes {
		expected = append(expected, volume.ServerIDs()...)
	}
	for _, note := range o.Notes {
		if identity := note.Identity(); identity != nil {
			expected = append(expected, identity.ServerID)
		}
	}
	listed := map[string]bool{}
	for _, server := range slices.Concat(o.Servers, o.OtherServers) {
		listed[server.ID] = true
	}
	var denied []string // Nova says that they are gone, though they hold a port
	for _, serverID := range slice.Filter(slice.Set(expected...), func(serverID string) bool { return !listed[serverID] }) {
		server, err := o.c.getServer(ctx, serverID)
		switch {
		case err != nil:
			return err
		case server != nil:
			server.Unlisted = true
			o.fileServers(*server)
		case slices.Contains(plugged, serverID):
			denied = append(denied, serverID)
		}
	}
	if err := o.findDenied(ctx, denied); err != nil {
		return err
	}
	if o.anyServer(func(s Server) bool { return s.Unlisted && len(s.DataVolumeIDs()) > 0 }) { // the list of volumes may lack those
		o.Volumes, o.OtherVolumes = nil, nil
		return o.volumes(ctx)
	}
	return nil
}

func (o *observer) findDenied(ctx context.Context, serverIDs []string) error {
	if len(serverIDs) == 0 {
		return nil
	}
	all, err := o.c.listServers(ctx, "")
	if server := slice.Find(all, func(s Server) bool { return slices.Contains(serverIDs, s.ID) }); server != nil {
		return fmt.Errorf("server %s is in Nova's list, but cannot be read by its ID; run again", server)
	}
	return err
}

func (o *observer) serverGroups(ctx context.Context) error {
	if o.want.InventoryOnly {
		return nil
	}
	// The first look spares the request for an empty last page if it has found what is wanted. Any later one reads all.
	isFirstLook := len(o.c.memory.known("os-server-groups")) == 0
	groups, err := o.c.listServerGroups(ctx, func(soFar []ServerGroup) bool {
		keys := slice.Set(slice.Map(soFar, func(g ServerGroup) string { return g.Key })...)
		return isFirstLook && len(keys) > 0 && slices.Equal(keys, slices.Sorted(maps.Keys(o.want.ServerGroups)))
	})
	if forbidden(err) {
		o.unreadServerGroups = err
		return nil
	} else if err != nil {
		return err
	}
	missed, err := recall(ctx, o.c.nova.at("os-server-groups"), "server_group", o.c.memory.known("os-server-groups"), groups, func(g ServerGroup) string { return g.ID })
	for _, group := range append(groups, missed...) {
		o.c.recogniseServerGroup(&group)
		o.ServerGroups = append(o.ServerGroups, group)
	}
	return err
}

func (o *observer) judgeServerGroups() error {
	used := len(o.want.ServerGroups) > 0 || len(o.c.memory.known("os-server-groups")) > 0 ||
		o.anyServer(func(s Server) bool { return s.Record().ServerGroup != "" })
	if o.unreadServerGroups != nil && used {
		return fmt.Errorf("the cluster uses server groups, but %w", o.unreadServerGroups)
	}
	isV1 := o.anyServer(func(s Server) bool { return len(s.Record().Keys) == 0 }) // such a server does not record its group
	if o.unreadServerGroups != nil && (isV1 || o.halfBuilt()) {
		o.doubt("server groups", o.unreadServerGroups)
	}
	return nil
}

// volumes lets a run go on without Cinder only if the cluster has no volume. An inventory needs none.
func (o *observer) volumes(ctx context.Context) error {
	if o.want.InventoryOnly {
		return nil
	}
	used := len(o.c.memory.known("volumes")) > 0 || o.anyServer(func(s Server) bool { return s.ImageID() == "" })
	wanted := slices.ContainsFunc(o.want.Hosts, func(h spec.Host) bool { return h.VolumeSize > 0 })
	err := errNoCinder
	if o.c.cinder != nil {
		err = inBackground(ctx, o.readVolumes)(used || wanted || o.want.Absent)
	}
	saidToBeAbsent := errors.Is(err, errNoCinder) || forbidden(err)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case used:
		return fmt.Errorf("the cluster has volumes, but %w", err)
	case o.want.Absent && !saidToBeAbsent:
		return fmt.Errorf("the cluster may have volumes, but %w", err)
	}
	if forbidden(err) && o.halfBuilt() {
		o.doubt("volumes", err)
	}
	o.NoVolumes = err
	return nil
}

var errNoCinder = errors.New("the cloud's catalog has no Cinder")

func (o *observer) readVolumes(ctx context.Context) (err error) {
	var volumes []Volume
	if !o.want.Absent && o.anyServer(func(s Server) bool { return len(s.DataVolumeIDs()) > 0 }) {
		volumes, err = o.c.readVolumes(ctx, o.c.cinder.at("volumes", "detail")) // to tell Kubernetes' volumes from the user's
	} else {
		volumes, err = o.c.listVolumes(ctx)
	}
	if err != nil {
		return err
	}
	missed, err := recall(ctx, o.c.cinder.at("volumes"), "volume", o.c.memory.known("volumes"), volumes, func(v Volume) string { return v.ID })
	for _, volume := range append(volumes, missed...) {
		o.c.recogniseVolume(&volume)
		if volume.Proof == Foreign {
			o.OtherVolumes = append(o.OtherVolumes, volume)
			o.c.memory.forget(volume.ID)
		} else {
			o.Volumes = append(o.Volumes, volume)
			o.c.memory.remember("volumes", volume.ID)
		}
	}
	return err
}

func (o *observer) flavors(ctx context.Context) (err error) {
	if len(o.want.Hosts) > 0 {
		o.Flavors, err = offered[Flavor](ctx, o.c.nova.at("flavors", "detail"), "flavors")
	}
	return err
}

// unbuilt lists the hosts that need a new server.
func (o *observer) unbuilt() []spec.Host {
	built := map[string]bool{}
	for _, m := range o.Machines() {
		built[m.Name] = m.Server != nil
	}
	return slice.Filter(o.want.Hosts, func(h spec.Host) bool { return !built[h.Name] })
}

func (o *observer) serverOffers(ctx context.Context) error {
	hosts := o.unbuilt()
	if len(hosts) == 0 {
		return nil
	}
	tasks := []func(context.Context) error{load(&o.Zones, o.c.nova.at("os-availability-zone"), "availabilityZoneInfo"), o.imageIDs}
	if o.NoVolumes == nil && slices.ContainsFunc(hosts, func(h spec.Host) bool { return h.VolumeSize > 0 }) {
		tasks = append(tasks, load(&o.VolumeTypes, o.c.cinder.at("types"), "volume_types"),
			load(&o.VolumeZones, o.c.cinder.at("os-availability-zone"), "availabilityZoneInfo"))
	}
	return together(ctx, tasks...)
}
