package cloud

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// A LoadBalancer is Octavia's.
type LoadBalancer struct {
	Meta
	Up        bool                  `json:"admin_state_up"`
	Provider  string                `json:"provider"`
	VIP       string                `json:"vip_address"`
	PortID    string                `json:"vip_port_id"`
	SubnetID  string                `json:"vip_subnet_id"`
	NetworkID string                `json:"vip_network_id"`
	FlavorID  string                `json:"flavor_id"`
	Zone      string                `json:"availability_zone"`
	Listeners []struct{ ID string } `json:"listeners"`
	Pools     []struct{ ID string } `json:"pools"`
}

// OVN is the provider that passes packets on unchanged: it cannot filter clients, but the masters see their addresses.
const OVN = "ovn"

// Algorithm is how a provider can spread connections.
func Algorithm(provider string) string {
	if provider == OVN {
		return "SOURCE_IP_PORT"
	}
	return "ROUND_ROBIN"
}

// Broken is the error for a load balancer, or a part of one, that Octavia has given up on.
func (lb LoadBalancer) Broken(what string) error {
	return fmt.Errorf("load balancer %s %s, which waiting does not cure; ask the cloud's operator for a failover, "+
		"or delete it with `openstack loadbalancer delete --cascade %s` and run again: its addresses return, but no listener that you added", lb, what, lb.ID)
}

// getLoadBalancer returns nil if it is gone.
func (c *Client) getLoadBalancer(ctx context.Context, lbID string) (*LoadBalancer, error) {
	e := c.octavia.at("loadbalancers", lbID)
	e.likelyGone = c.hasDeleted(lbID)
	lb, err := get[LoadBalancer](ctx, e, "loadbalancer")
	if isGone(err) || lb.Provisioning == "DELETED" {
		return nil, nil
	}
	return &lb, err
}

func (c *Client) hasDeleted(lbID string) bool {
	_, deleted := c.deleted.Load(lbID)
	return deleted
}

// A LoadBalancerRequest describes a new load balancer. Empty fields are the cloud's choice.
type LoadBalancerRequest struct{ Name, SubnetID, VIP, Provider, FlavorID, Zone string }

// CreateLoadBalancer starts a bare load balancer. Some Octavia releases accept a whole one and never configure its parts.
func (c *Client) CreateLoadBalancer(ctx context.Context, r LoadBalancerRequest) (LoadBalancer, error) {
	body := fields{"vip_subnet_id": id(r.SubnetID)}.
		with("vip_address", r.VIP).with("provider", r.Provider).with("flavor_id", r.FlavorID).with("availability_zone", r.Zone)
	return createNamed[LoadBalancer](ctx, c.octavia.at("loadbalancers"), r.Name, body)
}

// awaitSettled waits until Octavia is not working on the load balancer, and returns it, or nil if it is gone.
func (c *Client) awaitSettled(ctx context.Context, lbID string) (settled *LoadBalancer, err error) {
	err = poll(ctx, func(ctx context.Context) (bool, error) {
		settled, err = c.getLoadBalancer(ctx, lbID)
		return settled == nil || !strings.HasPrefix(settled.Provisioning, "PENDING"), err
	})
	return settled, err
}

// AwaitLoadBalancer waits until the load balancer takes changes. Its members' health is no concern: they are down
// until Kubernetes runs.
func (c *Client) AwaitLoadBalancer(ctx context.Context, lbID string) (LoadBalancer, error) {
	switch lb, err := c.awaitSettled(ctx, lbID); {
	case err != nil:
		return LoadBalancer{}, err
	case lb == nil:
		return LoadBalancer{}, fmt.Errorf("somebody has just deleted load balancer %s; run again", lbID)
	case lb.Provisioning != "ACTIVE":
		return *lb, lb.Broken("is in " + lb.Provisioning)
	default:
		return *lb, nil
	}
}

// AwaitParts waits until the load balancer's parts are ACTIVE too.
func (c *Client) AwaitParts(ctx context.Context, lbID string) error {
	var lb LoadBalancer
	var unready *Meta
	_, err := pollFor(ctx, 20*time.Second, func(ctx context.Context) (done bool, err error) {
		if lb, err = c.AwaitLoadBalancer(ctx, lbID); err != nil {
			return false, err
		}
		parts, err := c.readParts(ctx, lb)
		unready = parts.Unready()
		return unready == nil || unready.Provisioning == "ERROR", err
	})
	if err == nil && unready != nil {
		return lb.Broken(fmt.Sprintf("has %s in %s", unready, unready.Provisioning))
	}
	return err
}

// change makes one change and waits for it. Octavia takes one at a time and answers 409 to others, so after any failure
// that may pass, change waits and lets done look whether the change was made after all.
func (c *Client) change(ctx context.Context, lbID string, e endpoint, method string, body fields, done func(Parts) bool) (r reply, err error) {
	conflicts := 0
	err = retry(ctx, func() (err error) {
		for {
			r, err = e.once(ctx, method, body)
			if err == nil || method == http.MethodDelete && isGone(err) {
				_, err = c.AwaitLoadBalancer(ctx, lbID)
				return final(err)
			}
			if status(err) != http.StatusConflict && doubt(err) == 0 {
				return err
			}
			patience := doubt(err)
			if method != http.MethodPost { // the others can be repeated without harm
				patience = 0
			}
			made, lookErr := pollFor(ctx, patience, func(ctx context.Context) (bool, error) {
				lb, err := c.AwaitLoadBalancer(ctx, lbID)
				if err != nil {
					return false, err
				}
				parts, err := c.readParts(ctx, lb)
				return err == nil && done(parts), err
			})
			if made || lookErr != nil {
				return final(lookErr)
			}
			if conflicts++; status(err) != http.StatusConflict || conflicts > 10 {
				return err
			}
		}
	})
	return r, err
}

// RestoreLoadBalancer gives the load balancer its name back, and enables it.
func (c *Client) RestoreLoadBalancer(ctx context.Context, lb LoadBalancer, name string) error {
	return c.update(ctx, lb.ID, "loadbalancer", lb.ID, fields{"name": name, "admin_state_up": true})
}

// DeleteLoadBalancer deletes it with all of its parts, and waits until it is gone.
func (c *Client) DeleteLoadBalancer(ctx context.Context, lb LoadBalancer) error {
	for tries := 1; ; tries++ {
		err := c.octavia.at("loadbalancers", lb.ID).where("cascade", "true").delete(ctx)
		if err != nil && (status(err) != http.StatusConflict || tries == 5) {
			return err
		}
		remains, waitErr := c.awaitSettled(ctx, lb.ID)
		if waitErr != nil {
			return waitErr
		}
		if remains == nil {
			c.deleted.Store(lb.ID, true)
			c.memory.remember("loadbalancers", lb.ID) // so that the next look asks for it, should the list lag
			return nil
		}
		if err == nil {
			return fmt.Errorf("the cloud left load balancer %s in %s; run again, or ask its operator", lb, remains.Provisioning)
		}
	}
}
