package cloud

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"berth/internal/slice"
)

// A detail is a list that only some plans need, and that a run with nothing to do must not pay for. The planner asks
// the snapshot for it. If it is unread, the answer is empty and the plan is void: Complete reads what was asked for,
// and the plan is made again.
type detail struct {
	read  func(context.Context, *Client) (any, error) // nil once it has been read
	value any
}

func ask[T any](s *Snapshot, question string, read func(context.Context, *Client) (T, error)) T {
	if s.details[question] == nil {
		s.details[question] = &detail{read: func(ctx context.Context, c *Client) (any, error) { return read(ctx, c) }}
	}
	value, _ := s.details[question].value.(T)
	return value
}

// Incomplete tells whether the snapshot has been asked for something that it had not read.
func (s *Snapshot) Incomplete() bool { return len(s.unread()) > 0 }

func (s *Snapshot) unread() (details []*detail) {
	for _, d := range s.details {
		if d.read != nil {
			details = append(details, d)
		}
	}
	return details
}

// Complete reads what the snapshot has been asked for.
func (c *Client) Complete(ctx context.Context, s *Snapshot) error {
	var tasks []func(context.Context) error
	for _, d := range s.unread() {
		tasks = append(tasks, func(ctx context.Context) (err error) {
			d.value, err = d.read(ctx, c)
			d.read = nil
			return err
		})
	}
	if err := together(ctx, tasks...); err != nil {
		return fmt.Errorf("reading the cloud: %w", err)
	}
	return nil
}

// neighbours returns the ports that match, and that are neither the cluster's own nor its notes.
func (s *Snapshot) neighbours(filter string, values []string, matches func(Port) bool) []Port {
	if len(values) == 0 {
		return nil
	}
	return ask(s, "ports "+filter+" "+strings.Join(values, " "), func(ctx context.Context, c *Client) ([]Port, error) {
		ports, err := listMarked[Port](ctx, c.neutron.at("ports").where(filter, values...))
		if filter == "security_groups" && status(err) == http.StatusBadRequest { // a filter that Neutron got in Rocky
			ports, err = listMarked[Port](ctx, c.neutron.at("ports").where("project_id", c.project))
		}
		return slice.Filter(ports, func(p Port) bool { return matches(p) && !p.Ours && !c.isNote(p) }), err
	})
}

// NeighboursOn returns other people's ports on a network.
func (s *Snapshot) NeighboursOn(networkID string) []Port {
	return s.neighbours("network_id", slice.Set(networkID), func(p Port) bool { return p.NetworkID == networkID })
}

// NeighboursAt returns other people's ports that have the address, on whichever subnet.
func (s *Snapshot) NeighboursAt(ip string) []Port {
	return s.neighbours("fixed_ips", []string{"ip_address=" + ip}, func(p Port) bool { return p.Has(ip) })
}

// NeighboursOf returns the ports of a router or a server that are not the cluster's own.
func (s *Snapshot) NeighboursOf(deviceID string) []Port {
	return s.neighbours("device_id", slice.Set(deviceID), func(p Port) bool { return p.DeviceID == deviceID })
}

// NeighboursIn returns other people's ports in any of the security groups.
func (s *Snapshot) NeighboursIn(groupIDs []string) []Port {
	return s.neighbours("security_groups", groupIDs, func(p Port) bool {
		return slices.ContainsFunc(p.SecurityGroups, func(groupID string) bool { return slices.Contains(groupIDs, groupID) })
	})
}

// Keypairs returns all of the user's.
func (s *Snapshot) Keypairs() []Keypair {
	return ask(s, "keypairs", func(ctx context.Context, c *Client) ([]Keypair, error) { return c.listKeypairs(ctx) })
}

// SnapshotsOf returns the IDs of a volume's snapshots, none of which can outlive it.
func (s *Snapshot) SnapshotsOf(volume Volume) (ids []string) {
	type snapshot struct {
		ID       string `json:"id"`
		VolumeID string `json:"volume_id"`
	}
	all := ask(s, "snapshots", func(ctx context.Context, c *Client) ([]snapshot, error) {
		return list[snapshot](ctx, c.cinder.at("snapshots"), "snapshots")
	})
	for _, each := range all {
		if each.VolumeID == volume.ID {
			ids = append(ids, each.ID)
		}
	}
	return ids
}

// HoldersOf returns the servers that have a volume. Cinder and Nova can disagree on that, and either is believed.
func (s *Snapshot) HoldersOf(volume Volume) []Server {
	holds := func(server Server) bool { return volume.AttachedTo(server.ID) || server.HasVolume(volume.ID) }
	if known := slice.Filter(slices.Concat(s.Servers, s.OtherServers), holds); len(known) > 0 {
		return known
	}
	all := ask(s, "servers", func(ctx context.Context, c *Client) ([]Server, error) { return c.listServers(ctx, "") })
	var reserved []attachment
	if volume.Status == "reserved" || volume.Status == "attaching" { // the volume itself shows only finished attachments
		reserved = ask(s, "attachments "+volume.ID, func(ctx context.Context, c *Client) ([]attachment, error) {
			return c.listAttachments(ctx, volume.ID)
		})
	}
	return slice.Filter(all, func(server Server) bool {
		return holds(server) || slices.ContainsFunc(reserved, func(a attachment) bool { return a.ServerID == server.ID })
	})
}

// PortQuota is unknown if the cloud does not tell it.
func (s *Snapshot) PortQuota() (quota Quota, known bool) {
	quotas := ask(s, "quotas", func(ctx context.Context, c *Client) (map[string]Quota, error) { return c.neutronQuotas(ctx), nil })
	quota, known = quotas[Ports]
	return quota, known
}
