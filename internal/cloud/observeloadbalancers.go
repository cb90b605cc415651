package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"berth/internal/slice"
	"berth/internal/spec"
)

// This file is the part of an observation that reads Octavia.

var errNoOctavia = errors.New("the cloud's catalog has no Octavia")

func (o *observer) loadBalancers(ctx context.Context) error {
	if o.c.octavia == nil {
		return errNoOctavia
	}
	return together(ctx, func(ctx context.Context) error {
		listed, err := listMarked[LoadBalancer](ctx, o.c.octavia.at("loadbalancers").where("project_id", o.Project))
		if err != nil {
			return err
		}
		o.LoadBalancers = slice.Filter(listed, func(lb LoadBalancer) bool { return lb.Project == o.Project && lb.Provisioning != "DELETED" })
		doubtful := o.c.memory.known("loadbalancers")
		for _, lb := range o.LoadBalancers {
			looksWhole := lb.Provisioning == "ACTIVE" && len(lb.Listeners) > 0 && len(lb.Pools) > 0
			if lb.Ours && !lb.Leaving() && !looksWhole {
				doubtful = append(doubtful, lb.ID)
			}
		}
		return o.refreshLoadBalancers(ctx, slice.Set(doubtful...))
	}, func(ctx context.Context) (err error) {
		if o.want.LoadBalancer != nil {
			o.OctaviaVersion, err = o.c.octaviaVersion(ctx)
		}
		return err
	})
}

// refreshLoadBalancers reads these by their IDs, and then the API's parts. A list that lags can lack a new load balancer,
// have a deleted one, or show one without its new listener.
func (o *observer) refreshLoadBalancers(ctx context.Context, ids []string) (err error) {
	for _, lbID := range ids {
		lb, err := o.c.getLoadBalancer(ctx, lbID)
		if err != nil {
			return err
		}
		isIt := func(listed LoadBalancer) bool { return listed.ID == lbID }
		if lb == nil && slices.ContainsFunc(o.LoadBalancers, isIt) && !o.c.hasDeleted(lbID) {
			return fmt.Errorf("load balancer %s is in Octavia's list, but cannot be read by its ID; run again", lbID)
		}
		o.LoadBalancers = slices.DeleteFunc(o.LoadBalancers, isIt)
		if lb != nil && lb.Project == o.Project {
			o.LoadBalancers = append(o.LoadBalancers, *lb)
		}
	}
	o.LoadBalancers = recognised(o.c, o.LoadBalancers)
	for _, lb := range o.LoadBalancers {
		if lb.Ours {
			o.c.memory.remember("loadbalancers", lb.ID)
		}
	}
	if api := o.API(); api != nil && !o.want.Absent {
		o.Parts, err = o.c.readParts(ctx, *api)
	}
	return err
}

// judgeLoadBalancers lets a run go on without Octavia only if that can neither leak a load balancer nor spoil the inventory.
func (o *observer) judgeLoadBalancers(ctx context.Context, await func(needed bool) error) error {
	vips := slice.Set(slice.Map(o.Servers, func(s Server) string { return s.Record().VIP })...)
	hasAddress := slices.ContainsFunc(o.FloatingIPs, func(f FloatingIP) bool {
		return f.Ours && readMark(f.Description).slot == o.want.LoadBalancerName()
	})
	hasSigns := len(vips) > 0 || hasAddress
	needsAnswer := o.want.Absent || o.want.LoadBalancer != nil || o.hasController()
	err := await(hasSigns || needsAnswer)
	if forbidden(err) {
		err = fmt.Errorf("%w; your user may need the role load-balancer_member", err)
	}
	saidToBeAbsent := errors.Is(err, errNoOctavia) || forbidden(err)
	switch {
	case err == nil:
		return o.findLoadBalancersAt(ctx, vips)
	case ctx.Err() != nil:
		return err
	case hasSigns || o.API() != nil || len(o.c.memory.known("loadbalancers")) > 0:
		return fmt.Errorf("the cluster has a load balancer, but %w", err)
	case needsAnswer && !saidToBeAbsent:
		return err
	}
	// On the cluster's own network, a load balancer's port would give it away.
	if forbidden(err) && o.halfBuilt() && !o.hasOwnNetwork() {
		o.doubt("load balancers", err)
	}
	o.NoLoadBalancers = err
	return nil
}

// findLoadBalancersAt looks for a load balancer that the masters remember and the list lacks. Its port is named after it.
func (o *observer) findLoadBalancersAt(ctx context.Context, vips []string) error {
	if o.API() != nil || len(vips) == 0 {
		return nil
	}
	ports, err := listMarked[Port](ctx, o.c.neutron.at("ports").where("fixed_ips", "ip_address="+vips[0]))
	if err != nil {
		return err
	}
	var ids []string
	for _, port := range slice.Filter(ports, func(p Port) bool { return p.Has(vips[0]) && slices.Contains(o.subnetsRead, p.NetworkID) }) {
		lbID := strings.TrimPrefix(strings.TrimPrefix(port.Name, "octavia-lb-"), "ovn-lb-vip-")
		if spec.IsUUID(lbID) {
			ids = append(ids, lbID)
		}
	}
	return o.refreshLoadBalancers(ctx, ids)
}

func (o *observer) hasController() bool {
	return o.want.CloudController || o.anyServer(func(s Server) bool { return s.Record().CloudController })
}

func (o *observer) loadBalancerOffers(ctx context.Context) error {
	if o.NoLoadBalancers != nil || o.want.Absent {
		return nil
	}
	want, octavia := o.want.LoadBalancer, o.c.octavia
	var tasks []func(context.Context) error
	if o.API() == nil && (want != nil || o.hasController()) {
		tasks = append(tasks, o.providers)
	}
	if want != nil && want.Flavor != "" && (o.API() == nil || !spec.IsUUID(want.Flavor)) { // a name, also to see drift
		tasks = append(tasks, load(&o.LoadBalancerFlavors, octavia.at("flavors"), "flavors"))
	}
	if o.API() == nil && want != nil && want.Zone != "" {
		tasks = append(tasks, load(&o.LoadBalancerZones, octavia.at("availabilityzones"), "availability_zones"))
	}
	return together(ctx, tasks...)
}

// providers may stay unknown, unless the cloud controller is to be told one and there is no load balancer to learn it from.
func (o *observer) providers(ctx context.Context) (err error) {
	o.Providers, err = offered[Choice](ctx, o.c.octavia.at("providers"), "providers")
	if !unavailable(err) {
		return err
	}
	if o.want.LoadBalancer != nil {
		return nil
	}
	if version, versionErr := o.c.octaviaVersion(ctx); version == 0 { // it has no such list, and only one provider
		return versionErr
	}
	return fmt.Errorf("cloud_controller_enabled needs Octavia's list of providers, but %w", err)
}
