package cloud

import (
	"context"
	"fmt"
	"slices"

	"berth/internal/spec"
)

// An observer fills a snapshot with lists that run side by side. Their number does not grow with the cluster.
type observer struct {
	*Snapshot
	c    *Client
	want *spec.Cluster

	marked      []Port   // all ports that name the cluster, whatever they turn out to be
	subnetsRead []string // the networks whose subnets are in the snapshot

	// Why these lists could not be read. Whether that matters is known only once the others are.
	unreadRouting, unreadServerGroups error
}

// Observe reads what every plan for this input needs.
func (c *Client) Observe(ctx context.Context, want *spec.Cluster) (*Snapshot, error) {
	snapshot := &Snapshot{Project: c.project, Marker: c.marker(), details: map[string]*detail{}}
	snapshot.Images = map[string][]Image{}
	o := &observer{Snapshot: snapshot, c: c, want: want}
	if err := o.observe(ctx); err != nil {
		return nil, fmt.Errorf("reading the cloud: %w", err)
	}
	return snapshot, o.refuseUnreadableMarkers()
}

func (o *observer) observe(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	awaitLoadBalancers := inBackground(ctx, o.loadBalancers)
	err := together(ctx, o.networks, o.routing, o.securityGroups, o.servers, o.serverGroups, o.flavors, o.imageNames)
	if err != nil {
		return err
	}
	// Each of these needs what came before it. In a sound cluster, only the volumes cost a request.
	for _, next := range []func(context.Context) error{o.volumes, o.holders, o.strayPorts, o.subnets} {
		if err := next(ctx); err != nil {
			return err
		}
	}
	if err := o.judgeLoadBalancers(ctx, awaitLoadBalancers); err != nil {
		return err
	}
	if err := o.judgeRouting(); err != nil {
		return err
	}
	if err := o.judgeServerGroups(); err != nil {
		return err
	}
	return together(ctx, o.witnessedFloatingIPs, o.routerSubnets, o.serverOffers, o.loadBalancerOffers)
}

func (o *observer) anyServer(matches func(Server) bool) bool {
	return slices.ContainsFunc(o.Servers, matches)
}

func (o *observer) hasOwnNetwork() bool {
	return slices.ContainsFunc(o.Networks, func(n Network) bool { return n.Ours })
}

// halfBuilt tells a cluster whose servers do not show all that has been made for it.
func (o *observer) halfBuilt() bool {
	if len(o.Servers) == 0 {
		return o.hasOwnNetwork() || len(o.SecurityGroups)+len(o.marked) > 0
	}
	return slices.ContainsFunc(o.Machines(), func(m *Machine) bool { return m.Server == nil })
}

// doubt notes a kind of resource that a destroy may be leaving behind.
func (o *observer) doubt(kind string, why error) {
	if o.want.Absent {
		o.Doubts = append(o.Doubts, fmt.Errorf("the cluster may have %s, which are then left behind: %w", kind, why))
	}
}
